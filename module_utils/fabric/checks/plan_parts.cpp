#include "fabric/checks/plan_parts.h"

#include "fabric/checks/matching.h"
#include "fabric/checks/plan_scope.h"

namespace ibkit::fabric {
namespace {

class PartFinder {
  public:
    PartFinder(const NamedFabric& plan, const NamedFabric& fabric) : plan_(plan), fabric_(fabric) {
        name_parts();
        index_host_ports();
        const NodeIndex planned(plan);
        const NodeIndex present(fabric);
        for (uint32_t node = 0; node < fabric.topology.nodes.size(); ++node) {
            const auto known = same_node(node, present, planned);
            if (fabric.topology.nodes[node].is_switch() && known && switch_parts_.contains(*known)) {
                found_[switch_parts_[*known]] = true;
            } else {
                recognise_by_hosts(node, present, planned);
            }
        }
    }

    PlanShare share() const {
        PlanShare share;
        for (const auto& [name, found] : found_) share.parts.push_back({name, found, with_trunks_.contains(name)});
        share.topology = with_cables(plan_.topology, [&](const Cable& cable) {
            return !is_internal(plan_.topology, cable) && found_.at(part_of(cable.one));
        });
        return share;
    }

  private:
    static std::optional<uint32_t> same_node(uint32_t node, const NodeIndex& own, const NodeIndex& other) {
        const auto by_guid = other.by_guid(node, own);
        return by_guid ? by_guid : other.by_name(node, own);
    }

    void name_parts() {
        const auto& nodes = plan_.topology.nodes;
        std::vector<bool> open(nodes.size());
        for (uint32_t node = 0; node < nodes.size(); ++node) open[node] = nodes[node].is_switch();
        for (uint32_t start = 0; start < nodes.size(); ++start) {
            if (!open[start]) continue;
            const auto switches = take_connected(plan_.topology, start, open);
            std::string name = plan_.names.label(start);
            for (const uint32_t node : switches) name = std::min(name, plan_.names.label(node));
            for (const uint32_t node : switches) switch_parts_[node] = name;
        }
        for (const Cable& cable : plan_.topology.cables()) {
            found_.emplace(part_of(cable.one), false);
            if (joins_switches(plan_.topology, plan_.names, cable)) with_trunks_.insert(part_of(cable.one));
        }
    }

    // A cable between two hosts is a part by itself.
    std::string part_of(PortRef port) const {
        const PortRef peer = plan_.topology.port(port).peer.value_or(port);
        for (const PortRef end : {port, peer}) {
            if (const auto part = switch_parts_.find(end.node); part != switch_parts_.end()) return part->second;
        }
        return plan_.names.link(port, peer);
    }

    void index_host_ports() {
        for_each_port(plan_.topology, [&](PortRef ref, const Port& port) {
            if (port.peer && !plan_.names.host(ref.node).empty())
                planned_ports_[plan_.names.host(ref.node)].push_back(ref);
        });
        for_each_port(fabric_.topology, [&](PortRef ref, const Port& port) {
            if (port.peer) ++port_counts_[fabric_.names.host(ref.node)];
        });
    }

    // The planned ports that a host's port may be. Its host's name alone says nothing, since a host is on several
    // fabrics: the switch's port and the number of the host's cables must fit too.
    std::vector<PortRef> candidates_for(PortRef port, PortRef at, std::optional<uint32_t> known) {
        const std::string& host = fabric_.names.host(port.node);
        const Node* adapter = known ? &plan_.topology.nodes[*known] : nullptr;
        if (adapter != nullptr && (adapter->guid || !plan_.names.device(*known).empty())) {
            const Port* planned = adapter->find_port(port.port);
            if (planned == nullptr || !planned->peer) return {};
            return {{*known, port.port}};
        }
        if (fabric_.names.is_named_uniquely(at.node) && fabric_.topology.node(at).is_switch()) return {};
        std::map<std::string, size_t> counts;
        for (const PortRef planned : planned_ports_[host]) ++counts[part_of(planned)];
        std::vector<PortRef> fitting = planned_ports_[host];
        std::erase_if(fitting, [&](PortRef planned) {
            const auto& peer = plan_.topology.port(planned).peer;
            return !peer || peer->port != at.port || counts[part_of(planned)] != port_counts_[host];
        });
        return fitting;
    }

    // A switch that the plan does not name is the planned one that has most of its hosts. One stray cable is not
    // enough.
    void recognise_by_hosts(uint32_t node, const NodeIndex& present, const NodeIndex& planned) {
        std::map<std::pair<uint32_t, std::string>, size_t> votes;  // by planned switch, and its part
        size_t voters = 0;
        for (const Port& port : fabric_.topology.nodes[node].ports) {
            if (!port.peer || !is_host(fabric_.topology.node(*port.peer))) continue;
            const auto known = same_node(port.peer->node, present, planned);
            if (known || !fabric_.names.host(port.peer->node).empty()) ++voters;
            for (const PortRef one : candidates_for(*port.peer, {node, port.number}, known))
                ++votes[{plan_.topology.port(one).peer.value_or(one).node, part_of(one)}];
        }
        if (votes.empty()) return;
        const auto best = most_common(votes);
        const size_t most = votes[best];
        for (const auto& [other, count] : votes) {
            if (count == most && other.second != best.second) return;
        }
        const size_t planned_hosts = std::ranges::count_if(
            plan_.topology.nodes[best.first].ports,
            [&](const Port& port) { return port.peer && is_host(plan_.topology.node(*port.peer)); });
        if (2 * most > std::min(voters, planned_hosts)) found_[best.second] = true;
    }

    const NamedFabric& plan_;
    const NamedFabric& fabric_;
    std::map<uint32_t, std::string> switch_parts_;
    std::set<std::string> with_trunks_;                          // parts
    std::map<std::string, bool> found_;                          // by part
    std::map<std::string, std::vector<PortRef>> planned_ports_;  // by host
    std::map<std::string, size_t> port_counts_;                  // by host, on the fabric
};

}  // namespace

bool PlanShare::is_rest_elsewhere() const {
    const auto all_have_trunks = [&](bool found) {
        return std::ranges::all_of(parts, [&](const PlanPart& part) { return part.found != found || part.has_trunks; });
    };
    return all_have_trunks(true) || all_have_trunks(false);
}

std::string describe_absent_part(const std::string& name) {
    return cat("The part of the plan with ", name, ": it is not on this fabric.");
}

PlanShare share_of_plan(const NamedFabric& plan, const NamedFabric& fabric) { return PartFinder(plan, fabric).share(); }

}  // namespace ibkit::fabric
