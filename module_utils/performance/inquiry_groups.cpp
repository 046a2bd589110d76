#include <cmath>
#include <numeric>

#include "performance/evidence.h"
#include "performance/inquiry.h"

namespace ibkit::performance {
namespace {
// One cause is preferred if it would otherwise take more faults than these.
constexpr int kLikelyFaults = 2;

constexpr const char* kWhatHostsShare =
    "BIOS and PCIe settings, the IOMMU, firmware, other load, or the tests' settings.";

size_t count_hosts(const Testbed& bed, const Ports& ports) {
    std::set<size_t> hosts;
    for (const size_t port : ports) hosts.insert(bed.ports[port].host);
    return hosts.size();
}

// Among a few hosts, a majority may well have faults of their own.
bool are_most(const Testbed& bed, const Ports& some, const Ports& all) {
    constexpr size_t kLeastMajority = 6;
    const size_t hosts = count_hosts(bed, some);
    return hosts > kLikelyFaults && 2 * some.size() > all.size() &&
           (hosts >= kLeastMajority || hosts == count_hosts(bed, all));
}

// On unknown routes, sound ports are slow together because they share uplinks.
bool is_slow_when_alone(const Analysis& analysis, const Ports& ports) {
    long balance = 0;
    for (const size_t port : ports) {
        for (const Reading* one : analysis.ports[port].readings) {
            if (one->quiet && one->grade != Grade::none) balance += one->is_bad() ? 1 : -1;
        }
    }
    return balance > 0;
}

Ports tested_among(const Analysis& analysis, Ports ports) {
    std::erase_if(ports, [&](size_t port) {
        return std::ranges::all_of(analysis.ports[port].readings,
                                   [](const Reading* one) { return one->grade == Grade::none; });
    });
    return ports;
}

bool is_transit(const Testbed& bed, Part switch_part) {
    return std::ranges::none_of(bed.ports, [&](const TestPort& port) { return port.leaf == switch_part; });
}

Ports all_ports(const Testbed& bed) {
    Ports all(bed.ports.size());
    std::iota(all.begin(), all.end(), 0);
    return all;
}

}  // namespace

bool Inquiry::is_ailing(size_t port) const {
    if (verdict_.is_named(port)) return false;
    if (analysis_.is_confirmed_faulty(sending(port))) return true;
    Readings doubts = unsolved_doubts(sending(port));
    std::ranges::copy(unsolved_doubts(receiving(port)), std::back_inserter(doubts));
    if (doubts.empty()) return false;
    const auto has_other_partner = [&](auto* one) { return one->partner_of(port) != doubts[0]->partner_of(port); };
    return std::ranges::any_of(doubts, has_other_partner) ||
           std::max(analysis_.parts[sending(port)].best, analysis_.parts[receiving(port)].best) < doubts[0]->limit;
}

Ports Inquiry::ailing_among(const Ports& ports) const {
    Ports found = ports;
    std::erase_if(found, [&](size_t port) { return !is_ailing(port); });
    return found;
}

// Then the hosts are slow, and not what these ports have in common. Slower ports may not show it, and do not count.
bool Inquiry::do_other_ports_ail(const Ports& ports) const {
    long balance = 0;
    for (const size_t port : ports) {
        for (const size_t other : bed_.hosts[bed_.ports[port].host]) {
            if (std::ranges::binary_search(ports, other) || bed_.ports[other].ceiling < bed_.ports[port].ceiling)
                continue;
            balance += is_ailing(other) ? 1 : verdict_.is_named(other) ? 0 : -1;
        }
    }
    return balance > 0;
}

// Whether the ailing ones are nearly just the ports of one or two leaves, among others.
bool Inquiry::is_matter_of_leaves(const Ports& ailing, const Ports& all) const {
    const auto is_on_open_leaf = [&](size_t port) {
        const auto& leaf = bed_.ports[port].leaf;
        return leaf && analysis_.parts[*leaf].doubts.size() > kTestsToBlame;
    };
    std::set<std::optional<Part>> leaves;
    size_t count = 0;
    for (const size_t port : all) {
        if (!is_on_open_leaf(port)) continue;
        leaves.insert(bed_.ports[port].leaf);
        ++count;
    }
    const size_t elsewhere = ailing.size() - std::ranges::count_if(ailing, is_on_open_leaf);
    return leaves.size() <= kLikelyFaults && count < all.size() && 2 * elsewhere < all.size() - count;
}

// The readings against these ports, worst first. All that they leave under suspicion is no longer good.
Readings Inquiry::take_group(const Ports& ports) {
    std::set<const Reading*> all;
    for (const size_t port : ports) {
        const Readings& evidence = analysis_.parts[sending(port)].evidence;
        verdict_.mark(port, evidence.empty() ? PortStatus::unknown : PortStatus::slow);
        all.insert(evidence.begin(), evidence.end());
        for (const Reading* one : analysis_.ports[port].readings) {
            if (is_unsolved(one)) all.insert(one);
        }
    }
    Readings readings(all.begin(), all.end());
    std::ranges::stable_sort(readings, {}, [](const Reading* one) { return one->gbps() / one->limit; });
    solve(readings);
    return readings;
}

void Inquiry::name_slow_rails() {
    for (const Ports& rail : bed_.rails) {
        const Ports tested = tested_among(analysis_, rail);
        const Ports ailing = ailing_among(tested);
        const auto has_sound_port = [&](size_t port) {
            return std::ranges::any_of(bed_.hosts[bed_.ports[port].host], [&](size_t other) {
                return other != port && !is_ailing(other) && analysis_.parts[sending(other)].proven;
            });
        };
        if (!are_most(bed_, ailing, tested) || std::ranges::none_of(ailing, has_sound_port) ||
            do_other_ports_ail(ailing) || is_matter_of_leaves(ailing, tested) || !is_slow_when_alone(analysis_, ailing))
            continue;
        std::map<std::string, size_t> devices;
        Strings leaves;
        for (const size_t port : ailing) {
            const TestPort& own = bed_.ports[port];
            ++devices[own.endpoint.device];
            if (own.leaf && unsolved_doubts(*own.leaf).size() > kTestsToBlame) add_once(leaves, bed_.label(*own.leaf));
        }
        const std::string device =
            std::ranges::max_element(devices, {}, [](auto& entry) { return entry.second; })->first;
        const Readings readings = take_group(ailing);
        const bool failed = all_failed(readings);
        verdict_.add(
            {failed ? "test_failed" : "slow_rail", Severity::error,
             cat(device, " of ",
                 ailing.size() == tested.size() ? "every host" : cat(ailing.size(), " of ", tested.size(), " hosts"),
                 failed ? " fails its tests: " : " is slow: ", verdict_.figures(readings),
                 ". The hosts' other ports do well. Check what these cards have in common: their slot, its BIOS "
                 "settings, their firmware.",
                 leaves.empty()
                     ? ""
                     : cat(" No test sets them apart from what they are cabled to: ", some_of(leaves), "."))});
    }
}

void Inquiry::name_most_hosts() {
    const Ports tested = tested_among(analysis_, all_ports(bed_));
    const Ports ailing = ailing_among(tested);
    if (!are_most(bed_, ailing, tested) || is_matter_of_leaves(ailing, tested) ||
        !is_slow_when_alone(analysis_, ailing))
        return;
    Ports sound = tested;
    std::erase_if(sound, [&](size_t port) { return is_ailing(port) || verdict_.is_named(port); });
    const Readings readings = take_group(ailing);
    const bool failed = all_failed(readings);
    const char* what = analysis_.any_good ? failed ? "Most hosts fail their tests" : "Most hosts are slow"
                       : failed           ? "Every test failed"
                                          : "Every pair is slow";
    verdict_.add({failed ? "test_failed" : "slow_everywhere", Severity::error,
                  cat(what, ", such as ", verdict_.figures(readings), ". ",
                      sound.empty() ? "" : cat("These do well: ", verdict_.names(sound), ". "),
                      "Look for what the hosts have in common: ",
                      failed ? "perftest's version, the memory lock limit, partitions." : kWhatHostsShare)});
}

// Below the floor, but like their peers.
void Inquiry::name_pairs_at_the_floor() {
    if (std::ranges::count(verdict_.findings, "slow_everywhere", &Blame::check) > 0) return;
    size_t count = 0;
    bool is_error = false;
    for (const auto& [kind, like] : analysis_.peers) {
        count += like.low;
        is_error |= like.low > like.high;
    }
    Readings low;
    for (const Reading& one : analysis_.readings) {
        const Peers& like = analysis_.peers.at(analysis_.kind_of(one.path));
        if (one.grade != Grade::good || one.crowded) continue;
        if (one.gbps() < one.floor) low.push_back(&one);
        if (like.low <= like.high) continue;
        for (const size_t port : {one.trial->sender, one.trial->receiver}) verdict_.mark(port, PortStatus::unknown);
    }
    if (low.empty()) return;
    verdict_.add(
        {"slow_everywhere", is_error ? Severity::error : Severity::warning,
         cat(count, " of ", analysis_.trial_count(), " tests are just below the floor, such as ", verdict_.figures(low),
             ". No part stands out, since like pairs are hardly faster. Look for what the hosts have in common: ",
             kWhatHostsShare)});
}

bool Inquiry::is_slow_switch(Part part, const Readings& readings) const {
    // Two of a spine's cables might explain it all. But not likely, once it was slow on twice as many.
    std::set<Part> cables;
    for (const Reading* one : readings) {
        for (const Part other : one->open) {
            if (bed_.kind(other) == PartKind::cable && bed_.hangs_on(other, part)) cables.insert(bed_.whole(other));
        }
    }
    const bool is_spine = is_transit(bed_, part);
    const int faults = is_spine && std::cmp_greater_equal(cables.size(), 2 * kLikelyFaults) ? 1 : kLikelyFaults;
    if (!is_repeated(analysis_, readings) || can_explain(bed_, readings, faults, part)) return false;
    if (is_spine) return !doubts_tables(part);

    Ports own;
    double others = 0, ailing = 0;
    for (size_t port = 0; port < bed_.ports.size(); ++port) {
        const auto& leaf = bed_.ports[port].leaf;
        if (leaf == part) own.push_back(port);
        if (leaf == part ||
            (leaf && !analysis_.parts[*leaf].doubts.empty() && analysis_.parts[*leaf].best < readings[0]->limit))
            continue;
        ++others;
        if (is_ailing(port)) ++ailing;
    }
    // Where many hosts are slow, all those of some leaf are by chance.
    const double size = static_cast<double>(own.size());
    return readings.size() >= 2 * kTestsToBlame && others > 0 && !do_other_ports_ail(own) &&
           std::pow(ailing / others, size) * others / size < 0.01;
}

// A switch through which nothing went well, on too many of its links for them to be at fault.
void Inquiry::name_switches() {
    std::vector<std::pair<size_t, Part>> suspects;
    for (Part part = 0; part < analysis_.parts.size(); ++part) {
        const size_t count = analysis_.parts[part].doubts.size();
        if (count >= kTestsToBlame && bed_.kind(part) == PartKind::switch_node) suspects.emplace_back(count, part);
    }
    std::ranges::sort(suspects, std::greater());
    for (const auto& suspect : suspects) {
        const Part part = suspect.second;
        const Readings all = unsolved_doubts(part);
        Readings readings = all;
        std::erase_if(readings, [&](const Reading* one) {
            return std::ranges::any_of(one->open, [&](Part other) {
                return other != part && !bed_.hangs_on(other, part) && !is_bystander(analysis_, other, *one, part);
            });
        });
        if (readings.empty() || !is_slow_switch(part, readings)) continue;
        const bool failed = all_failed(all);
        verdict_.add({"slow_switch",
                      Severity::error,
                      cat("The switch ", bed_.label(part), failed ? " fails" : " is slow", ": the last ", all.size(),
                          " tests through it went badly, such as ", verdict_.figures(readings),
                          ". Other switches do well. Check its temperature, log and firmware."),
                      {{}, bed_.ends_of(part)}},
                     "switch");
        solve(all);
        for (size_t port = 0; port < bed_.ports.size(); ++port) {
            if (bed_.ports[port].leaf == part && !analysis_.is_confirmed_faulty(sending(port)))
                verdict_.mark(port, PortStatus::unknown);
        }
    }
}

void Inquiry::name_hosts() {
    for (const Ports& own : bed_.hosts) {
        Ports ailing = ailing_among(own);
        std::erase_if(ailing, [&](size_t port) {
            return !bed_.ports[port].slot_findings.empty() || !scan_messages(sending(port)).empty();
        });
        const size_t confirmed =
            std::ranges::count_if(ailing, [&](size_t port) { return analysis_.is_confirmed_faulty(sending(port)); });
        if (ailing.size() < 2 || 2 * ailing.size() <= own.size() || confirmed < 2) continue;
        Strings devices;
        for (const size_t port : ailing) add_once(devices, bed_.ports[port].endpoint.device);
        const std::string& host = bed_.ports[own[0]].endpoint.host;
        const Readings readings = take_group(ailing);
        const bool failed = all_failed(readings);
        verdict_.add(
            {failed ? "test_failed" : "slow_host",
             Severity::error,
             cat(host, failed ? " fails its tests on " : " is slow on ",
                 ailing.size() == own.size() ? "all its ports" : join(devices), ": ", verdict_.figures(readings),
                 ". Its partners do well without it. Check its load, its kernel's log, its memory, and its BIOS and "
                 "IOMMU settings."),
             {{host}}},
            "host");
    }
}

}  // namespace ibkit::performance
