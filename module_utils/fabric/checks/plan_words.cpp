#include "fabric/checks/plan_words.h"

#include "fabric/untrusted_text.h"

namespace ibkit::fabric {
namespace {

// A snapshot has the words of the plan that it was compared with.
void forget_words(Topology& topology) {
    for (Node& node : topology.nodes) {
        node.planned_name = node.rack = node.unit = nullptr;
        for (Port& port : node.ports) port.label = port.cable_id = nullptr;
    }
}

std::optional<HostPort> host_port_at(const End& end, const KnownHosts& hosts) {
    const Names& names = end.fabric->names;
    if (!is_host(end.fabric->topology.node(end.port))) return std::nullopt;
    if (const Port* port = end.find(); port != nullptr && port->guid) {
        if (const auto [host, known] = hosts.owner_of(*port->guid); host != nullptr)
            return HostPort{host->name, known->device, known->number};
    }
    const std::string& name = names.host(end.port.node);
    const KnownHost* host = hosts.find(name);
    const std::string device = printable(names.device(end.port.node));
    return HostPort{host != nullptr ? host->name : printable(name), device, device.empty() ? 0 : end.port.port};
}

}  // namespace

void adopt_plans_words(NamedFabric& fabric, const Matching& matching, const NameMap& name_map) {
    const NamedFabric& plan = matching.plan();
    forget_words(fabric.topology);
    const std::set stand_ins(matching.stand_ins().begin(), matching.stand_ins().end());
    bool has_new_names = false;
    for_each_port(plan.topology, [&](PortRef ref, const Port& planned) {
        const auto found = matching.locate(ref);
        if (!found) return;
        const Node& wanted = plan.topology.node(ref);
        Node& node = fabric.topology.nodes[found->node];
        node.rack = wanted.rack;
        node.unit = wanted.unit;
        if (fabric.names.name(found->node).empty()) {
            node.planned_name =
                plan.names.name(ref.node).empty() ? wanted.planned_name : plan_word(plan.names.name(ref.node));
            has_new_names = true;
        }
        const bool has_label = planned.label && lower(*planned.label) != lower(fabric.names.device(found->node)) &&
                               (node.is_switch() || !stand_ins.contains({ref.node, found->node}));
        if (!has_label && !planned.cable_id) return;
        // A file lists only the ports that have a cable.
        Port* port = node.is_switch() ? &node.ensure_port(found->port) : node.find_port(found->port);
        if (port == nullptr) return;
        if (has_label) port->label = planned.label;
        port->cable_id = planned.cable_id;
    });
    if (has_new_names) fabric.names = Names(fabric.topology, name_map);
}

void name_hosts(Assessment& assessment, const KnownHosts& hosts) {
    for (Fault& fault : assessment.faults) {
        Finding& finding = fault.finding;
        if (!check_named(finding.check).is(Check::ends_are_cables) && finding.check != "cards_missing") continue;
        std::set<HostPort> ports;
        for (const Place& place : fault.places) {
            for (const End& end : place) {
                if (auto port = host_port_at(end, hosts)) ports.insert(std::move(*port));
            }
            if (!ports.empty() && ports.begin()->host != ports.rbegin()->host) break;
        }
        if (ports.empty() || ports.begin()->host.empty() || ports.begin()->host != ports.rbegin()->host) continue;
        static_cast<HostPort&>(finding.location) = ports.size() == 1 ? *ports.begin() : HostPort{ports.begin()->host};
    }
}

}  // namespace ibkit::fabric
