#include "fabric/partitions/key_faults.h"

#include <set>

#include "fabric/names.h"

namespace ibkit::fabric::partitions {
namespace {

std::optional<PortRef> sole_master(const Topology& topology) {
    Ports masters;
    for (const Manager& manager : topology.managers.value_or(std::vector<Manager>())) {
        if (manager.state == ManagerState::master) masters.push_back(manager.port);
    }
    return masters.size() == 1 ? std::optional(masters[0]) : std::nullopt;
}

class FaultFinder {
  public:
    FaultFinder(KeyFaults& out, const Topology& topology, const WantedKeys* wanted)
        : out_(out), topology_(topology), wanted_(wanted), master_(sole_master(topology)) {
        for (const PortRef port : judged_ports(topology)) {
            if (topology.port(port).pkeys) ports_.push_back(port);
        }
        out.has_all_tables = topology.unfinished.empty();
        for_each_port(topology, [&](PortRef ref, const Port& port) {
            const bool is_end = topology.node(ref).is_switch() ? ref.port == 0 : port.peer.has_value();
            const bool is_set_up = ref.port == 0 || port.state == PortState::active;
            if (port.peer_silent || (is_end && (!port.pkeys || !is_set_up))) out.has_all_tables = false;
            if (!is_end || !port.pkeys || !is_set_up) return;
            if (port.guid) present_.insert(*port.guid);
            for (const uint16_t key : *port.pkeys) {
                // Hosts have no business with a switch's own port, but for a manager there.
                const bool counts = ref.port != 0 || (key & kDefaultKey) == kDefaultKey;
                if (counts && (key & kFullMemberBit) != 0) with_full_member_.insert(key & kDefaultKey);
            }
        });
    }

    void run() {
        if (wanted_ != nullptr) compare_with_file();
        std::map<uint16_t, Ports> limited;
        for (const PortRef port : ports_) {
            const Memberships own = memberships_at(port);
            for (const auto& [key, is_full] : own) {
                if (!is_full) limited[key].push_back(port);
            }
            if (unlike_ports_.contains(port)) continue;
            if (!own.contains(kDefaultKey)) out_.without_default.push_back(port);
            compare_with_switch(port);
        }
        for (auto& [key, members] : limited) {
            if (!unlike_keys_.contains(key)) judge_limited_members(key, std::move(members));
        }
    }

  private:
    Memberships memberships_at(PortRef port) const { return memberships_in(*topology_.port(port).pkeys); }

    std::vector<KeyDifference> differences_at(PortRef port, bool is_manager) const {
        const std::optional<Guid> guid = topology_.port(port).guid;
        if (!guid) return {};
        return wanted_->differences(memberships_at(port), topology_.node(port).kind, *guid, is_manager);
    }

    // Keys outlast the manager that gave them. The one port that has a manager's keys is taken for it.
    std::optional<PortRef> former_master() const {
        Ports fitting;
        for (const PortRef port : ports_) {
            if (!differences_at(port, false).empty() && differences_at(port, true).empty()) fitting.push_back(port);
        }
        return fitting.size() == 1 ? std::optional(fitting[0]) : std::nullopt;
    }

    void compare_with_file() {
        const std::optional<PortRef> manager = master_ ? master_ : former_master();
        for (const PortRef port : ports_) {
            for (const KeyDifference difference : differences_at(port, port == manager)) {
                out_.unlike_file[difference].push_back(port);
                unlike_ports_.insert(port);
                unlike_keys_.insert(difference.key);
            }
        }
    }

    void compare_with_switch(PortRef port) {
        const auto peer = enforcing_peer(topology_, port);
        if (!peer || !topology_.port(*peer).pkeys) return;
        for (const uint16_t key : blocked_keys(*topology_.port(port).pkeys, *topology_.port(*peer).pkeys)) {
            Ports& ports = out_.blocked[key];
            if (ports.empty() || ports.back() != port) ports.push_back(port);
        }
    }

    bool is_master_limited() const {
        const Port* port = master_ ? topology_.addressed_port(*master_) : nullptr;
        return port != nullptr && port->pkeys && has_item(*port->pkeys, kDefaultKey) &&
               !has_item(*port->pkeys, kDefaultKey | kFullMemberBit);
    }

    void judge_limited_members(uint16_t key, Ports members) {
        if (key == kDefaultKey && is_master_limited()) {
            if (members != Ports{*master_}) out_.limited_manager = master_;
            return;
        }
        if (with_full_member_.contains(key) || members.size() < 2 || !out_.has_all_tables) return;
        // That may be a VF, which no scan shows, or a host that is off.
        const auto is_absent = [&](Guid guid) { return !present_.contains(guid); };
        if (wanted_ == nullptr || !wanted_->names_full_member(key, is_absent))
            out_.only_limited[key] = std::move(members);
    }

    KeyFaults& out_;
    const Topology& topology_;
    const WantedKeys* wanted_;
    const std::optional<PortRef> master_;
    Ports ports_;  // judged, and read
    std::set<Guid> present_;
    std::set<uint16_t> with_full_member_, unlike_keys_;
    std::set<PortRef> unlike_ports_;
};

}  // namespace

Ports judged_ports(const Topology& topology) {
    Ports ports;
    for_each_port(topology, [&](PortRef ref, const Port& port) {
        const Node& node = topology.node(ref);
        if (!node.is_switch() && !is_aggregation_node(node) && port.state == PortState::active) ports.push_back(ref);
    });
    return ports;
}

KeyFaults::KeyFaults(const Topology& topology, const WantedKeys* wanted) { FaultFinder(*this, topology, wanted).run(); }

Ports KeyFaults::suspects(const Topology& topology) const {
    // Any port may have become the full member since.
    const Ports all = only_limited.empty() ? without_default : judged_ports(topology);
    std::set<PortRef> ports(all.begin(), all.end());
    for (const auto& [difference, some] : unlike_file) ports.insert(some.begin(), some.end());
    for (const auto& [key, some] : blocked) ports.insert(some.begin(), some.end());
    if (limited_manager) ports.insert(*limited_manager);
    return {ports.begin(), ports.end()};
}

}  // namespace ibkit::fabric::partitions
