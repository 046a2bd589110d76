#include "fabric/history/recording.h"

#include "fabric/history/downs.h"

namespace ibkit::fabric {
namespace {

constexpr uint32_t kDaysOfAbsence = 365;  // after which a link is forgotten
constexpr uint32_t kSecondsOfABoot = 1200;
constexpr size_t kRoomForLinks = 64'000;  // beyond the fabric's own, those that are gone get what is left of this

PortId id_of(const Topology& topology, PortRef end) { return {topology.node(end).guid.value_or(Guid()), end.port}; }

// Sorted. A GUID that two nodes claim is there twice.
std::vector<Guid> node_guids(const Topology& topology) {
    std::vector<Guid> guids;
    for (const Node& node : topology.nodes) guids.push_back(node.guid.value_or(Guid()));
    std::ranges::sort(guids);
    return guids;
}

// Without those that cannot be told from others.
std::vector<std::array<PortRef, 2>> cables_in_order(const Topology& topology) {
    const std::vector<Guid> guids = node_guids(topology);
    const auto is_known = [&](PortRef end) {
        const auto [first, last] = std::equal_range(guids.begin(), guids.end(), id_of(topology, end).first);
        return topology.node(end).guid && last - first == 1;
    };
    const auto rank = [&](PortRef end) { return std::pair(!topology.node(end).is_switch(), id_of(topology, end)); };
    std::vector<std::array<PortRef, 2>> cables;
    for (Cable cable : topology.cables()) {
        if (is_internal(topology, cable) || !is_known(cable.one) || !is_known(cable.other)) continue;
        if (rank(cable.other) < rank(cable.one)) std::swap(cable.one, cable.other);
        cables.push_back({cable.one, cable.other});
    }
    return cables;
}

uint32_t within_32_bits(uint64_t count) { return static_cast<uint32_t>(std::min<uint64_t>(count, UINT32_MAX)); }

PortReading reading_of(const Port& port) {
    if (!port.counters) return {};
    const auto value = [&](Counter counter) { return port.counters->values[static_cast<size_t>(counter)]; };
    // The counters of a multi-plane cable are sums over its planes.
    PortReading reading{static_cast<uint16_t>(2 * port.planes.value_or(0) + (port.counters->wide ? 2 : 1)),
                        within_32_bits(value(Counter::link_downed))};
    for (const Counter counter : {Counter::symbol_error, Counter::link_error_recovery, Counter::port_rcv_errors,
                                  Counter::local_link_integrity_errors, Counter::excessive_buffer_overrun_errors})
        reading.errors += std::min<uint64_t>(value(counter), UINT64_MAX / 16);
    return reading;
}

class ScanRecording {
  public:
    ScanRecording(History& history, const NamedFabric& fabric, const Circumstances& known)
        : history_(history), fabric_(fabric), topology_(fabric.topology), known_(known), now_(history.scanned_at) {}

    std::vector<FollowedLink> run() {
        for (const auto& ends : cables_in_order(topology_)) follow(ends);
        const std::vector<bool> flaps = find_flaps(fabric_, downs_);
        for (size_t index = 0; index < links_.size(); ++index) add_events(index, flaps[index]);
        take_readings(links_, topology_);
        mind_absent_links();
        return std::move(links_);
    }

  private:
    struct Further {
        uint64_t errors = 0;
        bool is_excused = false;  // whatever it has counted
    };

    void follow(const std::array<PortRef, 2>& ends) {
        LinkHistory& link = history_.links[id_of(topology_, ends[0])];
        links_.push_back({ends, &link, link.seen_at == 0});
        downs_.push_back({ends});
        further_.emplace_back();
        if (link.seen_at != 0 && link.ends[1].port != id_of(topology_, ends[1])) {
            link.ends[0].reading = {};
            link.ends[1] = {};
            start_afresh(link, LinkEventKind::recabled);
        }
        compare_serials(link, ends);
        if (is_named(known_.mended, ends) && has_something_to_mend(link, ends))
            start_afresh(link, LinkEventKind::mended);
        for (const size_t side : {0, 1}) link.ends[side].port = id_of(topology_, ends[side]);
        const bool is_in_maintenance = is_named(known_.maintenance, ends);
        further_.back().is_excused |= is_in_maintenance;
        compare_counters(link, downs_.back());
        note_restarts(link, downs_.back(), is_in_maintenance);
        link.seen_at = now_;
    }

    bool is_named(const NamedPorts& named, const std::array<PortRef, 2>& ends) const {
        return named.has(fabric_.names, ends[0]) || named.has(fabric_.names, ends[1]);
    }

    void start_afresh(LinkHistory& link, LinkEventKind kind, std::string serial = "") {
        link.add({.kind = kind, .at = now_, .serial = std::move(serial)});
        further_.back().is_excused = true;
    }

    // A name may stand for a whole switch, or for all.
    bool has_something_to_mend(const LinkHistory& link, const std::array<PortRef, 2>& ends) const {
        bool has_flapped = false;
        for (const LinkEvent& event : link.events)
            has_flapped = !event.is_fresh_start() && (has_flapped || event.kind == LinkEventKind::flap);
        const auto went_down = [&](size_t side) {
            return reading_of(topology_.port(ends[side])).downs != link.ends[side].reading.downs;
        };
        return has_flapped || (link.seen_at != 0 && (went_down(0) || went_down(1)));
    }

    // A cable has one serial number at both ends, and two transceivers have one each.
    void compare_serials(LinkHistory& link, const std::array<PortRef, 2>& ends) {
        std::string replaced;
        for (const size_t side : {0, 1}) {
            const CableEnd* plug = topology_.physical ? topology_.physical->find(ends[side]) : nullptr;
            const std::string serial = plug != nullptr ? kept_serial(plug->serial_number.value_or("")) : "";
            if (serial.empty()) continue;
            const std::string old = std::exchange(link.ends[side].serial, serial);
            if (old.empty() || old == serial || old == replaced) continue;
            start_afresh(link, LinkEventKind::replaced, replaced = old);
            // The other end may be read only by a later scan, which must not find the same cable replaced again.
            if (link.ends[1 - side].serial == old) link.ends[1 - side].serial.clear();
        }
    }

    void compare_counters(const LinkHistory& link, LinkDowns& downs) {
        for (const size_t side : {0, 1}) {
            const PortReading& then = link.ends[side].reading;
            const PortReading now = reading_of(topology_.port(downs.ends[side]));
            if (now.form == 0 || now.form != then.form) continue;
            downs.has_one_end_reset ^= now.downs < then.downs || now.errors < then.errors;
            if (now.errors > then.errors) further_.back().errors += now.errors - then.errors;
            const bool is_stuck = now.form % 2 == 1 && now.downs == UINT8_MAX && then.downs == UINT8_MAX;
            if (!is_stuck) downs.counted[side] = now.downs < then.downs ? now.downs : now.downs - then.downs;
        }
    }

    // Frequent scans can fall between the downs of one boot.
    bool may_still_boot(const LinkHistory& link) const {
        return std::ranges::any_of(link.events, [&](const LinkEvent& event) {
            return event.kind == LinkEventKind::restart && now_ - event.at <= kSecondsOfABoot &&
                   event.count < kDownsOfKnownRestarts;
        });
    }

    void note_restarts(LinkHistory& link, LinkDowns& downs, bool is_in_maintenance) const {
        const Port& far = topology_.port(downs.ends[1]);
        const bool is_trunk = topology_.node(downs.ends[1]).is_switch();
        downs.is_on_purpose = known_.restarted == Baseline::Settled::restarted_links ||
                              (known_.restarted == Baseline::Settled::restarted_hosts && !is_trunk);
        // Without its driver, an adapter keeps its link but does not get to Active, or tells no counters.
        const bool is_starting = !is_trunk && (far.state.value_or(PortState::active) != PortState::active ||
                                               (link.ends[1].reading.form != 0 && !far.counters));
        downs.was_away = std::exchange(link.was_away, is_starting || is_in_maintenance) || is_starting ||
                         (!is_trunk && may_still_boot(link));
        if (is_in_maintenance) link.boot = 0;  // its cable may be worked on while it stays up
        const auto boot = far.guid && !is_trunk ? known_.boots.find(*far.guid) : known_.boots.end();
        if (boot == known_.boots.end() || is_in_maintenance) return;
        if (link.boot != 0) downs.has_rebooted = link.boot != boot->second;
        link.boot = boot->second;
    }

    void add_events(size_t index, bool has_flapped) {
        LinkHistory& link = *links_[index].past;
        const auto [errors, is_excused] = further_[index];
        const uint32_t downs = downs_[index].most();
        const bool is_restart = downs > 0 && (is_excused || !has_flapped);
        if (downs > 0) link.add({is_restart ? LinkEventKind::restart : LinkEventKind::flap, 1, now_, downs});
        if (errors > (is_restart ? kSymbolErrorsOfARestart : 0))
            link.add({LinkEventKind::errors, 1, now_, within_32_bits(errors)});
    }

    void mind_absent_links() {
        std::map<PortId, const LinkHistory*> cabled;
        for (const FollowedLink& link : links_) {
            for (const KeptEnd& end : link.past->ends) cabled[end.port] = link.past;
        }
        std::set<Guid> switches;
        for (const Node& node : topology_.nodes) {
            if (node.is_switch() && node.guid) switches.insert(*node.guid);
        }
        std::vector<PortId> absent;
        std::vector<std::pair<uint64_t, size_t>> ages;  // when each was last seen, or 0 if it is to go; its index
        for (auto& [first, link] : history_.links) {
            const auto own = cabled.find(first);
            if (own != cabled.end() && own->second == &link) continue;
            // Between two switches that both run, it is the cable that is down.
            link.was_away |= !switches.contains(first.first) || !switches.contains(link.ends[1].port.first);
            const bool is_outdated = own != cabled.end() || cabled.contains(link.ends[1].port) ||
                                     now_ - link.seen_at > kDaysOfAbsence * kDaySeconds;
            ages.emplace_back(is_outdated ? 0 : link.seen_at, absent.size());
            absent.push_back(first);
        }
        std::sort(ages.begin(), ages.end());
        for (const auto& [seen_at, index] : ages) {
            if (seen_at == 0 || history_.links.size() > kRoomForLinks) history_.links.erase(absent[index]);
        }
    }

    History& history_;
    const NamedFabric& fabric_;
    const Topology& topology_;
    const Circumstances& known_;
    uint32_t now_;
    // These three are in step.
    std::vector<FollowedLink> links_;
    std::vector<LinkDowns> downs_;
    std::vector<Further> further_;
};

}  // namespace

bool may_be_history_of(const History& history, const Topology& topology) {
    std::set<Guid> known;
    for (const auto& [first, link] : history.links) known.insert({first.first, link.ends[1].port.first});
    size_t adapters = 0, known_adapters = 0;
    for (const Node& node : topology.nodes) {
        const bool is_known = node.guid && known.contains(*node.guid);
        if (node.is_switch() && is_known) return true;
        adapters += is_host(node) ? 1 : 0;
        known_adapters += is_known ? 1 : 0;
    }
    return known.empty() || 2 * known_adapters > adapters;
}

std::vector<FollowedLink> followed_links(History& history, const Topology& topology) {
    std::vector<FollowedLink> links;
    for (const auto& ends : cables_in_order(topology)) {
        const auto found = history.links.find(id_of(topology, ends[0]));
        if (found != history.links.end() && found->second.ends[1].port == id_of(topology, ends[1]))
            links.push_back({ends, &found->second});
    }
    return links;
}

std::vector<FollowedLink> record_scan(History& history, const NamedFabric& fabric, const Circumstances& known) {
    const auto time = fabric.topology.scanned_at.value_or(std::chrono::sys_seconds()).time_since_epoch();
    const uint32_t now = std::max<uint32_t>(within_32_bits(time.count()), 1);
    // A clock that was ahead must not keep old flaps recent.
    for (auto& [first, link] : history.links) {
        link.seen_at = std::min(link.seen_at, now);
        for (LinkEvent& event : link.events) event.at = std::min(event.at, now);
    }
    history.started_at = history.started_at == 0 ? now : std::min(history.started_at, now);
    history.scanned_at = now;
    return ScanRecording(history, fabric, known).run();
}

void take_readings(const std::vector<FollowedLink>& links, const Topology& topology) {
    for (const FollowedLink& link : links) {
        for (const size_t side : {0, 1}) link.past->ends[side].reading = reading_of(topology.port(link.ends[side]));
    }
}

}  // namespace ibkit::fabric
