#include "performance/round.h"

namespace ibkit::performance {
namespace {
constexpr size_t kCandidates = 24;  // from each source: this keeps a round's cost in step with the cluster

void add_nearest(Ports& found, const std::set<size_t>& free, size_t port, size_t count) {
    auto before = free.lower_bound(port);
    auto after = before;
    for (; count > 0; --count) {
        if (before != free.begin()) found.push_back(*--before);
        if (after != free.end()) found.push_back(*after++);
    }
}

}  // namespace

bool can_meet(const Analysis& analysis, size_t sender, size_t receiver) {
    const PortState& from = analysis.ports[sender];
    const PortState& to = analysis.ports[receiver];
    return !from.is_out() && !to.is_out() && !from.cannot_call() && !to.cannot_answer();
}

Round::Round(const Analysis& analysis, size_t number, bool keeps_apart)
    : analysis_(analysis),
      bed_(analysis.testbed),
      number_(number),
      keeps_apart_(keeps_apart),
      free_by_rail_(bed_.rails.size()),
      free_by_fabric_(bed_.fabrics.size()),
      feed_loads_(bed_.shared_gbps.size()),
      random_(number) {
    for (size_t index = 0; index < bed_.ports.size(); ++index) {
        const TestPort& port = bed_.ports[index];
        if (analysis.ports[index].is_out() || analysis.is_confirmed_faulty(sending(index))) continue;
        free_by_rail_[port.rail].insert(index);
        free_by_fabric_[port.fabric].insert(index);
        free_by_ceiling_[{port.rail, port.ceiling}].insert(index);
        if (port.leaf) by_leaf_[*port.leaf].push_back(index);
    }
}

Ports Round::on_leaf(Part leaf, size_t rail, size_t most) const {
    Ports found;
    const auto members = by_leaf_.find(leaf);
    if (members == by_leaf_.end()) return found;
    for (const bool of_rail : {true, false}) {
        for (const size_t port : members->second) {
            if (found.size() < most && (bed_.ports[port].rail == rail) == of_rail && is_free(port))
                found.push_back(port);
        }
    }
    return found;
}

void Round::draw(Ports& found, const std::set<size_t>& free, size_t count) {
    if (free.size() <= count) return (void)found.insert(found.end(), free.begin(), free.end());
    for (; count > 0; --count) {
        const auto next = free.lower_bound(random_() % bed_.ports.size());
        found.push_back(next == free.end() ? *free.begin() : *next);
    }
}

// Where the leaves are not known, neighbours in the inventory are the likeliest to have one in common.
Ports Round::partners(size_t port) {
    const TestPort& own = bed_.ports[port];
    Ports found;
    if (own.leaf) {
        found = on_leaf(*own.leaf, own.rail, kCandidates);
        draw(found, free_by_rail_[own.rail], kCandidates);
    } else {
        add_nearest(found, free_by_rail_[own.rail], port, kCandidates);
    }
    if (bed_.fabrics[own.fabric].size() > bed_.rails[own.rail].size())
        draw(found, free_by_fabric_[own.fabric], kCandidates / 2);
    // Only a partner that is as fast can prove it, and those may be few.
    for (auto fast = free_by_ceiling_.lower_bound({own.rail, own.attainable});
         fast != free_by_ceiling_.end() && fast->first.first == own.rail; ++fast)
        add_nearest(found, fast->second, port, 3);
    std::ranges::copy(bed_.references, std::back_inserter(found));
    std::ranges::sort(found);
    found.erase(std::unique(found.begin(), found.end()), found.end());
    return found;
}

Pairs Round::pairs_for(Part part) {
    const size_t port = port_of(part);
    Pairs pairs;
    for (const size_t other : is_free(port) ? partners(port) : Ports())
        pairs.push_back(part == sending(port) ? std::pair(port, other) : std::pair(other, port));
    return pairs;
}

bool Round::fits(const Path& path) const {
    // Some routing engines leave rails without routes to each other.
    if (path.lacks_route && bed_.ports[path.sender()].rail != bed_.ports[path.receiver()].rail) return false;
    // The pairs all meet at the few references.
    if (bed_.has_references() && !path.known && unknown_routes > 0) return false;
    const auto is_busy = [&](Part part) { return busy_.contains(part); };
    const bool may_stray = path.cables.empty() || (keeps_apart_ && path.routing != Routing::fixed);
    if (std::ranges::any_of(path.cables, is_busy) || (may_stray && std::ranges::any_of(path.uplinks, is_busy)))
        return false;
    if (std::ranges::any_of(path.parts, [&](Part part) { return analysis_.is_confirmed_faulty(part); })) return false;
    return std::ranges::all_of(std::array{path.sender(), path.receiver()}, [&](size_t port) {
        return std::ranges::all_of(bed_.ports[port].shared, [&](size_t feed) {
            return feed_loads_[feed] + path.ceiling <= bed_.shared_gbps[feed];
        });
    });
}

// Among paths of equal score: the same rail, a new partner, one whose handshakes work, and the nearest. Where routes
// are unknown, a partner that did well is as good as a new one, since a new route may meet another pair's.
double Round::drawback(const Path& path) const {
    const size_t sender = path.sender();
    const size_t receiver = path.receiver();
    const PortState& from = analysis_.ports[sender];
    const PortState& to = analysis_.ports[receiver];
    const auto met = std::ranges::count_if(from.readings, [&](const Reading* one) {
        return one->partner_of(sender) == receiver && (path.known || one->grade != Grade::good);
    });
    const double distance = std::abs(static_cast<double>(sender) - static_cast<double>(receiver));
    return (bed_.ports[sender].rail == bed_.ports[receiver].rail ? 0 : 8) +
           std::min(2.0 * static_cast<double>(met), 6.0) + (!from.called && !from.unheard.empty() ? 1 : 0) +
           (!to.answered && !to.unanswered.empty() ? 1 : 0) + distance / static_cast<double>(bed_.ports.size());
}

bool Round::place_best(const Pairs& pairs, const std::function<Score(const Path&)>& score_of) {
    std::optional<Path> best;
    double most = 0;
    for (const auto& [sender, receiver] : pairs) {
        if (!is_free(sender) || !is_free(receiver) || !bed_.may_pair(sender, receiver) ||
            !can_meet(analysis_, sender, receiver))
            continue;
        Path path = bed_.path(sender, receiver);
        const Score score = fits(path) ? score_of(path) : std::nullopt;
        if (!score || (best && *score <= most)) continue;
        const double net = *score - drawback(path);
        if (best && net <= most) continue;
        best = std::move(path);
        most = net;
    }
    if (best) place(*best);
    return best.has_value();
}

void Round::place(const Path& path) {
    trials.push_back({number_, path.sender(), path.receiver()});
    for (const size_t index : {path.sender(), path.receiver()}) {
        const TestPort& port = bed_.ports[index];
        free_by_rail_[port.rail].erase(index);
        free_by_fabric_[port.fabric].erase(index);
        free_by_ceiling_[{port.rail, port.ceiling}].erase(index);
        for (const size_t feed : port.shared) feed_loads_[feed] += path.ceiling;
    }
    busy_.insert(path.cables.begin(), path.cables.end());
    busy_.insert(path.uplinks.begin(), path.uplinks.end());
    if (!path.known) ++unknown_routes;
}

}  // namespace ibkit::performance
