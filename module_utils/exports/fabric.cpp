#include "exports/fabric.h"

#include "fabric/checks/losses.h"

namespace ibkit::exports {
namespace {

using fabric::PortRef;
using fabric::Topology;

bool has_cable(const Topology& topology, PortRef end) {
    const fabric::Port* port = topology.node(end).find_port(end.port);
    return port != nullptr && port->peer;
}

// Finds the plan's ports on the fabric. A node with a name of its own is not the planned one whose place it has.
class PlannedPorts {
  public:
    PlannedPorts(const fabric::Names& found, const fabric::Matching& matching) : matching_(matching) {
        for (const auto& [planned, node] : matching.stand_ins()) {
            if (!found.name(node).empty()) strangers_.emplace(planned, node);
        }
    }

    std::optional<PortRef> locate(PortRef planned) const {
        const auto end = matching_.locate(planned);
        return end && strangers_.contains({planned.node, end->node}) ? std::nullopt : end;
    }

  private:
    const fabric::Matching& matching_;
    std::set<std::pair<uint32_t, uint32_t>> strangers_;
};

// Adds the plan's cables that the fabric lacks.
class AbsentCables {
  public:
    AbsentCables(const fabric::NamedFabric& found, const fabric::Matching& matching)
        : found_(found.topology), plan_(matching.plan().topology), matching_(matching), own_(found.names, matching) {}

    void add_to(Topology& whole) {
        for (const fabric::Cable& cable : plan_.cables()) {
            if (fabric::is_internal(plan_, cable) || !is_absent(cable)) continue;
            const PortRef one = free_port(whole, cable.one);
            const PortRef other = free_port(whole, cable.other);
            whole.nodes[one.node].ensure_port(one.port).peer = other;
            whole.nodes[other.node].ensure_port(other.port).peer = one;
        }
    }

  private:
    // A switch of another name does the planned one's work, but a host of another name does not run its jobs.
    std::optional<PortRef> locate(PortRef planned) const {
        return fabric::is_host(plan_.node(planned)) ? own_.locate(planned) : matching_.locate(planned);
    }

    bool is_plugged(PortRef planned) const {
        const auto end = locate(planned);
        return end && has_cable(found_, *end);
    }

    // A host that is off stays at its leaf, also if another cable has taken its port there.
    bool is_absent(const fabric::Cable& cable) const {
        for (const PortRef end : {cable.one, cable.other}) {
            if (fabric::is_host(plan_.node(end))) return !is_plugged(end);
        }
        return !is_plugged(cable.one) && !is_plugged(cable.other);
    }

    PortRef free_port(Topology& whole, PortRef planned) {
        PortRef end = locate(planned).value_or(PortRef{UINT32_MAX, planned.port});
        if (end.node == UINT32_MAX) {
            const auto [entry, is_new] = added_.emplace(planned.node, whole.nodes.size());
            if (is_new) {
                for (fabric::Port& port : whole.nodes.emplace_back(plan_.node(planned)).ports) port.peer.reset();
            }
            end.node = entry->second;
        }
        for (uint8_t spare = UINT8_MAX; spare > 0 && has_cable(whole, end); --spare) end.port = spare;
        return end;
    }

    const Topology& found_;
    const Topology& plan_;
    const fabric::Matching& matching_;
    PlannedPorts own_;
    std::map<uint32_t, uint32_t> added_;  // by the plan's node
};

// Where a planned host belongs is for the plan to say, wherever it was last seen.
void forget_planned_hosts(std::vector<fabric::LostCable>& lost, const fabric::NamedFabric& plan) {
    std::set<std::string> hosts;
    for (uint32_t node = 0; node < plan.topology.nodes.size(); ++node) hosts.insert(plan.names.host(node));
    hosts.erase("");
    const auto is_planned = [&](const fabric::RememberedEnd& end) {
        return end.kind == fabric::NodeKind::adapter &&
               hosts.contains(fabric::short_name(end.description.substr(0, end.description.find(' '))));
    };
    std::erase_if(lost, [&](const auto& cable) { return is_planned(cable.one) || is_planned(cable.other); });
}

Topology with_absent_cables(const fabric::NamedFabric& found, const fabric::Matching* matching) {
    Topology whole;
    whole.nodes = found.topology.nodes;
    whole.lost = found.topology.lost;
    if (matching != nullptr) {
        forget_planned_hosts(whole.lost, matching->plan());
        AbsentCables(found, *matching).add_to(whole);
    }
    return fabric::with_lost_cables(std::move(whole));
}

}  // namespace

Fabric::Fabric(int fabric_number, Topology scanned, const fabric::NameMap& names, const fabric::Matching* matching)
    : number(fabric_number), found(std::move(scanned), names), whole(with_absent_cables(found, matching), names) {
    if (matching == nullptr) return;
    const fabric::NamedFabric& plan = matching->plan();
    const PlannedPorts own(found.names, *matching);
    for_each_port(plan.topology, [&](PortRef ref, const fabric::Port& port) {
        const auto end = own.locate(ref);
        if (end && !plan.names.name(ref.node).empty())
            planned[*end] = {plan.names.name(ref.node), port.label ? *port.label : ""};
    });
}

std::string Fabric::name_of_node(uint32_t node) const {
    const fabric::PlanWord& word = whole.topology.nodes[node].planned_name;
    return whole.names.name(node).empty() && word ? *word : whole.names.name(node);
}

}  // namespace ibkit::exports
