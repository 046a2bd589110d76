#include "performance/retests.h"

namespace ibkit::performance {
namespace {
constexpr double kClearlyBelow = 0.8;
constexpr size_t kMostDoubts = 7;          // after so many bad trials, another will not tell more
constexpr size_t kMostCableRetests = 512;  // in a round: each looks through all of a fabric's routes

}  // namespace

// One bad test, after it had done well.
bool Retests::is_unlikely(Part part) const {
    return doubts(part).size() == 1 && doubts(bed_.reverse(part)).size() <= 1 &&
           analysis_.parts[part].best >= doubts(part)[0]->limit;
}

// The worst first, so that a culprit is confirmed before its partners are cleared one by one.
std::vector<Part> Retests::suspects(Part first, Part end) const {
    std::vector<std::tuple<bool, long, Part>> ranked;
    for (Part part = first; part < end; ++part) {
        const Readings& own = doubts(part);
        if (own.empty() || bed_.kind(part) == PartKind::switch_node) continue;
        const bool is_far = std::ranges::any_of(own, &Reading::is_far_behind);
        const auto quiet = std::ranges::count_if(own, &Reading::quiet) +
                           std::ranges::count_if(doubts(bed_.reverse(part)), &Reading::quiet);
        if (analysis_.any_good ? own.size() >= kMostDoubts && quiet >= 3 : own.size() >= 3 && quiet >= 1) continue;
        // Noise that touches a cable which did well before is not worth a round.
        if (!bed_.is_port(part) && !is_far && is_unlikely(part)) continue;
        // With enough against it, what a port needs is for its partners to be cleared.
        const size_t count = own.size() + doubts(bed_.reverse(part)).size();
        const bool waits = bed_.is_port(part) && count > kTestsToBlame && quiet >= 2;
        ranked.emplace_back(!is_far, waits ? 0 : -static_cast<long>(count) - quiet, part);
    }
    std::ranges::sort(ranked);
    std::vector<Part> found;
    for (const auto& entry : ranked) found.push_back(std::get<2>(entry));
    return found;
}

Score Retests::plain_score(const Path& path) const {
    if (!path.known && is_among_last_ && round_.unknown_routes >= analysis_.quiet_pairs()) return std::nullopt;
    return (path.known ? 10 : 0) - static_cast<double>(path.switches) / 2;
}

// `tried` is the suspect, or its other direction.
Score Retests::score(Part tried, Part suspect, const Path& path) const {
    Score total = plain_score(path);
    const Reading& last = *doubts(suspect).back();
    if (!total || !has_item(path.parts, tried)) return std::nullopt;
    if (path.ceiling > 0 && path.ceiling < last.limit) {
        // It could not clear the suspect, and shows only a fault that is deep enough.
        if (last.gbps() > kClearlyBelow * path.ceiling) return std::nullopt;
        *total -= 100;
    }
    const auto may_have_shared = [&](Part part) { return is_unlikely(part) && !doubts(part)[0]->quiet; };
    const auto times_beside = [&](Part part) {
        const auto has_it = [&](const Reading* one) {
            return has_item(one->path.parts, part) || has_item(one->path.parts, bed_.reverse(part));
        };
        return static_cast<double>(std::ranges::count_if(doubts(suspect), has_it) +
                                   std::ranges::count_if(doubts(bed_.reverse(suspect)), has_it));
    };
    for (const Part part : path.parts) {
        if (part == tried) continue;
        const bool is_switch = bed_.kind(part) == PartKind::switch_node;
        if (bed_.is_port(part) && bed_.is_port(suspect) && may_have_shared(part) && may_have_shared(suspect)) {
            *total += 10;  // one test is likely to clear both
        } else if (!doubts(part).empty()) {
            *total -= is_switch ? 20 : 50 + 10 * static_cast<double>(std::min(doubts(part).size(), kMostDoubts));
        } else if (analysis_.parts[part].best < last.limit) {
            *total -= 35;
        } else if (!doubts(bed_.reverse(part)).empty()) {
            *total -= 25;
        }
        // Failing again beside the same other part sets neither apart.
        if (!is_switch) *total -= 30 * times_beside(part);
    }
    return total;
}

bool Retests::try_part(Part tried, Part suspect, const Pairs& pairs) {
    return round_.place_best(pairs, [&](const Path& path) { return score(tried, suspect, path); });
}

// Routes go by destination: to some of the ports that the cable leads to, from the leaves whose routes then take it.
Pairs Retests::pairs_over(Part cable) const {
    constexpr size_t kReceivers = 12, kLeaves = 8, kSenders = 4;
    const Network& network = *bed_.network_of(cable);
    Pairs pairs;
    size_t receivers = 0;
    // Each cable starts elsewhere, so that they do not all ask for the same ports.
    const size_t first = (cable + analysis_.readings.size()) * 7919;
    for (size_t step = 0; step < bed_.ports.size() && receivers < kReceivers; ++step) {
        const size_t receiver = (first + step) % bed_.ports.size();
        const TestPort& to = bed_.ports[receiver];
        if (bed_.network_of(sending(receiver)) != &network) continue;
        const std::vector<Part> feeding = network.switches_feeding(cable, to.on_network);
        if (feeding.empty() || !round_.is_free(receiver)) continue;
        ++receivers;
        size_t leaves = 0;
        for (size_t index = 0; index < feeding.size() && leaves < kLeaves; ++index) {
            Ports senders = round_.on_leaf(feeding[(first + index) % feeding.size()], to.rail, SIZE_MAX);
            std::ranges::stable_sort(senders, {}, [&](size_t port) {
                const auto& own = analysis_.ports[port].readings;
                return std::ranges::count_if(own, &Reading::is_bad) + (bed_.ports[port].host == to.host ? 100 : 0);
            });
            senders.resize(std::min(senders.size(), kSenders));
            for (const size_t sender : senders) pairs.emplace_back(sender, receiver);
            if (!senders.empty()) ++leaves;
        }
    }
    return pairs;
}

// The way down often leads to one port only, from which just the way up can set the cable apart.
void Retests::try_cable(Part cable) {
    const bool is_placed = try_part(cable, cable, pairs_over(cable));
    const Part back = bed_.reverse(cable);
    const bool is_likely = doubts(cable).size() > 1 || (!is_placed && doubts(cable)[0]->is_far_behind());
    if (is_likely && doubts(back).empty()) try_part(back, cable, pairs_over(back));
}

void Retests::try_uplinks(Part uplinks) {
    const Path& last = doubts(uplinks).back()->path;
    const bool leads_up = (std::ranges::find(last.uplinks, uplinks) - last.uplinks.begin()) % 2 == 0;
    const TestPort& end = bed_.ports[leads_up ? last.sender() : last.receiver()];
    Pairs pairs;
    for (const size_t port : round_.on_leaf(end.leaf.value_or(0), end.rail, 4))
        std::ranges::copy(round_.pairs_for(leads_up ? sending(port) : receiving(port)), std::back_inserter(pairs));
    try_part(uplinks, uplinks, pairs);
}

void Retests::try_ports(bool unlikely_ones) {
    for (const Part part : suspects(0, 2 * bed_.ports.size())) {
        if (is_unlikely(part) == unlikely_ones) try_part(part, part, round_.pairs_for(part));
    }
}

void Retests::try_cables() {
    std::vector<Part> parts = suspects(2 * bed_.ports.size(), analysis_.any_good ? bed_.part_count() : 0);
    parts.resize(std::min(parts.size(), kMostCableRetests));
    for (const Part part : parts) bed_.kind(part) == PartKind::cable ? try_cable(part) : try_uplinks(part);
}

void Retests::try_slow_pairs(bool with_the_unsure) {
    Readings pending;
    for (const auto& [pair, readings] : analysis_.slow_pairs) {
        const bool was_quiet = std::ranges::any_of(readings, &Reading::quiet);
        if (readings.back()->open.empty() && readings.size() < kTestsToBlame && (was_quiet || with_the_unsure))
            pending.push_back(readings.back());
    }
    std::ranges::stable_sort(pending, {}, [](const Reading* one) { return one->gbps() / one->limit; });
    for (const Reading* one : pending) {
        // Pairs that met on an unknown route would meet again.
        if (one->path.known || round_.unknown_routes == 0)
            round_.place_best({{one->trial->sender, one->trial->receiver}}, [](const Path&) { return Score(0); });
    }
}

// Those that are late the longest go first, with partners that have done much better.
void Retests::try_late_ports() {
    const auto late = [&](size_t port) -> const Readings& { return analysis_.ports[port].late; };
    Ports suspects;
    for (size_t port = 0; port < bed_.ports.size(); ++port) {
        if (!late(port).empty() && late(port).size() < kMostDoubts && !analysis_.ports[port].is_late())
            suspects.push_back(port);
    }
    std::ranges::stable_sort(suspects, std::greater(), [&](size_t port) { return late(port).size(); });
    for (const size_t port : suspects) {
        Pairs pairs = round_.pairs_for(sending(port));
        std::erase_if(pairs, [&](const auto& pair) {
            return !analysis_.ports[pair.second].did_much_better_than(*late(port).back()) ||
                   analysis_.ports[pair.second].is_late();
        });
        round_.place_best(pairs, [&](const Path& path) -> Score {
            const auto has_met =
                std::ranges::any_of(late(port), [&](auto* one) { return one->partner_of(port) == path.receiver(); });
            const Score plain = plain_score(path);
            if (!plain) return plain;
            return *plain - (has_met ? 30 : 0) - 10 * static_cast<double>(late(path.receiver()).size());
        });
    }
}

}  // namespace ibkit::performance
