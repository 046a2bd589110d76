#include "fabric/checks/baseline.h"

#include <set>

namespace ibkit::fabric {

namespace {

// A link that goes down and comes up counts symbol errors, and the next scan will not know that it did.
void excuse_symbol_errors(CounterSample& start, const CounterSample& now) {
    constexpr auto kSymbols = static_cast<size_t>(Counter::symbol_error);
    const uint64_t errors = now.values[kSymbols];
    if (errors >= start.values[kSymbols] && errors - start.values[kSymbols] <= kSymbolErrorsOfARestart)
        start.values[kSymbols] = errors;
}

}  // namespace

Baseline::Baseline(const Topology& earlier) : error_counts_(earlier) {
    for_each_port(earlier, [&](PortRef ref, const Port& port) {
        const auto guid = earlier.node(ref).guid;
        if (!guid || !port.counters || !earlier.scanned_at) return;
        const RememberedSample sample{*guid,
                                      port.number,
                                      port.planes,
                                      port.peer ? port.peer->port : uint8_t{0},
                                      port.peer ? earlier.node(*port.peer).guid : std::nullopt,
                                      *earlier.scanned_at,
                                      *port.counters};
        const auto [entry, added] = samples_.emplace(std::pair(*guid, port.number), sample);
        if (!added) entry->second.reset();  // of a duplicate GUID, nobody knows whose it was
    });
    for (const RememberedSample& sample : earlier.baselines) samples_[{sample.guid, sample.port}] = sample;
}

const RememberedSample* Baseline::find(const Topology& now, PortRef port) const {
    const auto guid = now.node(port).guid;
    const auto found = guid ? samples_.find({*guid, port.port}) : samples_.end();
    if (found == samples_.end()) return nullptr;
    const auto& sample = found->second;
    const Port& today = now.port(port);
    // The counters of a multi-plane cable are sums over its planes.
    const bool fits =
        sample && today.counters && sample->counters.wide == today.counters->wide && sample->planes == today.planes;
    return fits ? &*sample : nullptr;
}

bool Baseline::went_down(const Topology& now, PortRef port) const {
    const auto has_other_count = [&](PortRef end) {
        constexpr auto kDowns = static_cast<size_t>(Counter::link_downed);
        const RememberedSample* then = find(now, end);
        return then != nullptr && then->counters.values[kDowns] != now.port(end).counters_or_zero().values[kDowns];
    };
    return has_other_count(port) || has_other_count(now.port(port).peer.value_or(port));
}

CounterSample Baseline::start_of(const Topology& now, PortRef port, const RememberedSample& then) const {
    const auto peer = now.port(port).peer;
    const auto card = peer && !now.node(*peer).is_switch() ? now.node(*peer).guid : std::nullopt;
    if (!card || card == then.peer || samples_.contains({*card, peer->port})) return then.counters;
    const CounterSample counted = now.port(port).counters_or_zero();
    if (then.peer) return counted;  // nobody knows how much of it was the old card's
    // A new host restarts while it is installed.
    constexpr auto kDowns = static_cast<size_t>(Counter::link_downed);
    CounterSample start = then.counters;
    start.values[kDowns] = counted.values[kDowns];
    excuse_symbol_errors(start, counted);
    return start;
}

std::vector<RememberedSample> Baseline::to_remember(const Topology& now, Settled settled) const {
    std::set<std::optional<Guid>> nodes;
    for (const Node& node : now.nodes) nodes.insert(node.guid);
    for (const LostCable& cable : now.lost) nodes.insert({cable.one.guid, cable.other.guid});
    std::set<std::pair<Guid, uint8_t>> read;
    std::vector<RememberedSample> kept;
    for_each_port(now, [&](PortRef ref, const Port& port) {
        const auto guid = now.node(ref).guid;
        if (!guid || !port.counters) return;
        read.emplace(*guid, port.number);
        const RememberedSample* found = settled == Settled::all ? nullptr : find(now, ref);
        if (found == nullptr) return;
        RememberedSample sample = *found;
        constexpr auto kDowns = static_cast<size_t>(Counter::link_downed);
        uint64_t& downs = sample.counters.values[kDowns];
        const uint64_t downs_now = port.counters->values[kDowns];
        const bool is_trunk = is_same_trunk(now, ref, sample);
        const bool was_restarted =
            settled == Settled::restarted_links || (settled == Settled::restarted_hosts && !is_trunk);
        const uint64_t new_downs = downs_now >= downs ? downs_now - downs : downs_now;  // a restart may reset it
        if (was_restarted && downs_now != downs && new_downs <= kDownsOfAnUpdate) return;
        // A bring-up restarts hosts before this scan and after it.
        if (!is_trunk && downs_now >= downs && new_downs <= kDownsOfARestart) downs = downs_now;
        if (went_down(now, ref)) excuse_symbol_errors(sample.counters, *port.counters);
        if (sample.counters.values != port.counters->values) kept.push_back(sample);
    });
    for (const auto& [key, sample] : samples_) {
        if (sample && !read.contains(key) && nodes.contains(key.first)) kept.push_back(*sample);
    }
    return kept;
}

bool is_same_trunk(const Topology& now, PortRef port, const RememberedSample& then) {
    const auto peer = now.port(port).peer;
    return peer && now.node(port).is_switch() && now.node(*peer).is_switch() && now.node(*peer).guid == then.peer &&
           peer->port == then.peer_port;
}

}  // namespace ibkit::fabric
