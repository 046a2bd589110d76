#include "report/map.h"

#include "fabric/tiers.h"
#include "fabric/untrusted_text.h"

namespace ibkit::report {
namespace {

std::string plans_word(const fabric::PlanWord& word) { return word ? fabric::printable(*word) : ""; }

std::vector<const MissingCable*> missing_cables(const Report& report, int number) {
    std::vector<const MissingCable*> cables;
    const auto add = [&](const Fault& fault) {
        for (size_t at = 0; fault.fabric == number && at < fault.missing.size(); ++at)
            cables.push_back(&fault.missing[at]);
    };
    std::ranges::for_each(report.findings, add);
    std::ranges::for_each(report.acknowledged, add);
    return cables;
}

// The tiers are those of the fabric as it should be, so that a missing switch has its place. It gives the levels of the
// nodes that are there.
std::vector<fabric::Level> place_missing_nodes(Report& report, const fabric::NamedFabric& fabric, int number) {
    const auto cables = missing_cables(report, number);
    if (cables.empty()) return fabric::find_levels(fabric.topology);
    fabric::Topology whole = fabric.topology;
    std::map<std::string, uint32_t> indexes;
    for (uint32_t node = 0; node < whole.nodes.size(); ++node) indexes.emplace(fabric.names.label(node), node);
    const auto port_of = [&](const MissingCable& cable, size_t side) {
        const auto [entry, is_new] = indexes.emplace(cable.ends[side].node, whole.nodes.size());
        if (is_new)
            whole.nodes.emplace_back().kind =
                cable.is_switch.at(side) ? fabric::NodeKind::switch_node : fabric::NodeKind::adapter;
        const auto port = static_cast<uint8_t>(cable.ends[side].port);
        whole.nodes[entry->second].ensure_port(port);
        return fabric::PortRef{entry->second, port};
    };
    for (const MissingCable* cable : cables) {
        const fabric::PortRef one = port_of(*cable, 0);
        const fabric::PortRef other = port_of(*cable, 1);
        if (!whole.port(one).peer) whole.port(one).peer = other;
        if (!whole.port(other).peer) whole.port(other).peer = one;
    }
    std::vector<fabric::Level> levels = fabric::find_levels(whole);
    for (const auto& [name, node] : indexes) {
        if (node >= fabric.topology.nodes.size())
            report.missing_nodes.push_back({name, levels[node].tier, levels[node].pod, number});
    }
    return levels;
}

}  // namespace

FabricEnd end_at(const fabric::NamedFabric& fabric, fabric::PortRef at) {
    const fabric::Node& node = fabric.topology.node(at);
    const fabric::Port* port = node.find_port(at.port);
    return {fabric.names.label(at.node), at.port,
            fabric.names.port_label(at), plans_word(node.rack),
            plans_word(node.unit),       port != nullptr ? plans_word(port->cable_id) : ""};
}

std::vector<size_t> add_map(Report& report, const fabric::NamedFabric& fabric, int number) {
    const fabric::Topology& topology = fabric.topology;
    const std::vector<fabric::Level> levels = place_missing_nodes(report, fabric, number);
    std::vector<size_t> positions;
    for (uint32_t index = 0; index < topology.nodes.size(); ++index) {
        const fabric::Node& node = topology.nodes[index];
        positions.push_back(report.nodes.size());
        if (fabric::is_aggregation_node(node)) continue;
        report.nodes.push_back({fabric.names.label(index), levels[index].tier, levels[index].pod, number,
                                plans_word(node.rack), plans_word(node.unit)});
    }
    for (fabric::Cable cable : topology.cables()) {
        if (fabric::is_internal(topology, cable)) continue;
        if (levels[cable.one.node].tier < levels[cable.other.node].tier) std::swap(cable.one, cable.other);
        const FabricEnd one = end_at(fabric, cable.one);
        const FabricEnd other = end_at(fabric, cable.other);
        const std::string& cable_id = one.cable_id.empty() ? other.cable_id : one.cable_id;
        if (!cable_id.empty() || !one.label.empty() || !other.label.empty())
            report.link_labels.push_back({report.links.size(), cable_id, one.label, other.label});
        report.links.push_back({positions[cable.one.node], cable.one.port, positions[cable.other.node],
                                cable.other.port, fabric::Rate::of(topology.port(cable.one)).text()});
    }
    return positions;
}

}  // namespace ibkit::report
