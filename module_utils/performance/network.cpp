#include "performance/network.h"

#include "fabric/plan/layout.h"
#include "fabric/planes.h"
#include "system/disjoint_sets.h"

namespace ibkit::performance {
namespace {
constexpr size_t kNoTier = SIZE_MAX;

fabric::Topology read_folded(std::string_view text, const std::string& file) {
    fabric::Topology topology = fabric::topology_of(fabric::parse_topology(text, file));
    fabric::fold_planes(topology);
    return topology;
}

}  // namespace

Routing routing_of(const std::optional<std::string>& engine) {
    const std::string first = lower(trim(split(engine.value_or("") + ",", ',').front()));
    if (first.starts_with("ar_") || first.starts_with("dfp")) return Routing::adaptive;
    const Strings upstream{"minhop", "updn",       "dnup", "file",   "ftree", "lash",
                           "dor",    "torus-2qos", "nue",  "dfsssp", "sssp"};
    return has_item(upstream, first) ? Routing::fixed : Routing::unknown;
}

bool is_degraded_link(const fabric::SavedFinding& finding) {
    return finding.check == "link_degraded" && finding.is_error && !finding.acknowledged;
}

Network::Network(std::string_view text, const std::string& path, const fabric::NameMap& names, Routing how)
    : file(path), routing(how), topology_(read_folded(text, file)), names_(topology_, names) {
    if (fabric::is_snapshot(text)) {
        auto notes = fabric::parse_snapshot_notes(text, file);
        tables_ = std::move(notes.tables);
        for (const auto& finding : notes.findings) add_finding(finding);
        scan_findings = std::move(notes.findings);
        was_judged = true;
    }
    fabric::for_each_port(topology_, [&](fabric::PortRef ref, const fabric::Port& port) {
        if (!port.peer) return;
        if (!topology_.node(ref).is_switch()) {
            if (port.guid) by_guid_.emplace(*port.guid, ref);
        } else if (topology_.node(*port.peer).is_switch()) {
            exits_.push_back(ref);
        }
    });
}

std::optional<fabric::PortRef> Network::find(rdma::Guid guid) const {
    const auto found = by_guid_.find(guid);
    return found == by_guid_.end() ? std::nullopt : std::optional(found->second);
}

void Network::number_parts(Part first, const std::vector<fabric::PortRef>& measured) {
    first_ = first;
    for (const fabric::PortRef exit : exits_)
        elements_.push_back({PartKind::cable, exit, cable_at(link_at(exit).back()).value_or(0), cable_gbps(exit)});
    switch_parts_.resize(topology_.nodes.size());
    for (uint32_t node = 0; node < topology_.nodes.size(); ++node) {
        if (!topology_.nodes[node].is_switch()) continue;
        switch_parts_[node] = end_part();
        elements_.push_back({PartKind::switch_node, {node, 0}, switch_parts_[node]});
    }
    measured_ports_.resize(topology_.nodes.size());
    for (const fabric::PortRef port : measured) {
        if (leaf_of(port)) ++measured_ports_[far_node(port)];
    }
    group_switches();
}

// How far each switch is from the nearest that has a measured port.
std::vector<size_t> Network::find_tiers() const {
    std::vector<size_t> tiers(topology_.nodes.size(), kNoTier);
    std::vector<uint32_t> queue;
    for (uint32_t node = 0; node < tiers.size(); ++node) {
        if (measured_ports_[node] == 0) continue;
        tiers[node] = 0;
        queue.push_back(node);
    }
    for (size_t next = 0; next < queue.size(); ++next) {
        const uint32_t node = queue[next];
        for (const fabric::Port& port : topology_.nodes[node].ports) {
            if (!port.peer || !topology_.node(*port.peer).is_switch() || tiers[port.peer->node] != kNoTier) continue;
            tiers[port.peer->node] = tiers[node] + 1;
            queue.push_back(port.peer->node);
        }
    }
    return tiers;
}

// The first level is the leaves. In a tree of three tiers, the second is the pods.
void Network::group_switches() {
    const std::vector<size_t> tiers = find_tiers();
    size_t top = 1;
    for (const size_t tier : tiers) top = std::max(top, tier == kNoTier ? 0 : tier);
    // A leaf stands for its group, so that the group has a name that people know.
    const auto is_lower = [&](size_t one, size_t other) {
        return std::pair(tiers[one], one) < std::pair(tiers[other], other);
    };
    DisjointSets joined(tiers.size());
    std::vector<uint32_t> groups(tiers.size());
    for (size_t tier = 0; tier <= top; ++tier) {
        for (const fabric::PortRef exit : exits_) {
            if (tier == 0 || std::max(tiers[exit.node], tiers[far_node(exit)]) > tier) continue;
            joined.unite(exit.node, far_node(exit), is_lower);
        }
        for (uint32_t node = 0; node < groups.size(); ++node)
            groups[node] = static_cast<uint32_t>(joined.leader_of(node));
        add_uplinks(levels_.emplace_back(Level{groups}), tiers, tier);
    }
}

void Network::add_uplinks(Level& level, const std::vector<size_t>& tiers, size_t tier) {
    for (size_t index = 0; index < exits_.size(); ++index) {
        const uint32_t group = level.groups[exits_[index].node];
        if (tiers[exits_[index].node] > tier || level.groups[far_node(exits_[index])] == group) continue;
        const auto [entry, is_new] = level.uplinks.emplace(group, end_part());
        const Part up = entry->second;
        for (const Part reverse : is_new ? std::vector{up + 1, up} : std::vector<Part>())
            elements_.push_back(
                {.kind = PartKind::uplinks, .at = {group, 0}, .reverse = reverse, .is_of_pod = tier > 0});
        const double gbps = elements_[index].gbps;
        for (const Part way : {up, up + 1}) {
            Element& uplinks = elements_[way - first_];
            uplinks.cables.push_back(first_ + index);
            uplinks.total_gbps += gbps;
            if (gbps > 0 && (uplinks.gbps == 0 || gbps < uplinks.gbps)) uplinks.gbps = gbps;
        }
    }
}

// 0 where the cable's rate is no excuse for a slow pair: it is unknown, or a fault.
double Network::cable_gbps(fabric::PortRef exit) const {
    constexpr std::array kLaneGbps{2.0, 4.0, 8.0, 10.0, 54.5 / 4, 25.0, 50.0, 100.0, 200.0};  // by fabric::Speed
    const bool is_degraded = std::ranges::any_of(findings_at(exit), is_degraded_link);
    const fabric::Port& port = topology_.port(exit);
    if (is_degraded || !port.speed) return 0;
    return port.lanes.value_or(0) * kLaneGbps.at(static_cast<size_t>(*port.speed));
}

std::optional<Part> Network::cable_at(fabric::PortRef exit) const {
    const auto found = std::ranges::lower_bound(exits_, exit);
    if (found == exits_.end() || *found != exit) return std::nullopt;
    return first_ + (found - exits_.begin());
}

std::optional<Part> Network::leaf_of(fabric::PortRef port) const {
    const uint32_t node = far_node(port);
    return topology_.nodes[node].is_switch() ? std::optional(switch_parts_[node]) : std::nullopt;
}

uint32_t Network::island_of(fabric::PortRef port) const {
    return leaf_of(port) ? levels_.back().groups[far_node(port)] : std::min(port.node, far_node(port));
}

void Network::lay(Path& path, fabric::PortRef from, fabric::PortRef to) const {
    path.known = true;
    path.routing = routing;
    if (!leaf_of(from) || !leaf_of(to)) return;
    const uint32_t first = far_node(from);
    const uint32_t last = far_node(to);
    for (const Level& level : levels_) {
        if (level.groups[first] == level.groups[last]) break;
        path.uplinks.push_back(level.uplinks.at(level.groups[first]));
        path.uplinks.push_back(level.uplinks.at(level.groups[last]) + 1);
    }
    const auto route = fabric::follow_tables(topology_, tables_, from, to);
    for (const fabric::PortRef exit : route) {
        if (const auto cable = cable_at(exit)) path.cables.push_back(*cable);
    }
    path.lacks_route = route.empty() && !tables_.empty();
    path.switches = route.empty() ? path.uplinks.size() + 1 : route.size() - 1;

    for (const Part part : path.follows_tables() ? path.cables : path.uplinks) {
        path.parts.push_back(part);
        if (element(part).gbps > 0) path.ceiling = std::min(path.ceiling, element(part).gbps);
    }
    // No test sets a leaf apart from its only port, which is the likelier of the two.
    const auto add_leaf = [&](uint32_t node) {
        if (measured_ports_[node] > 1) path.parts.push_back(switch_parts_[node]);
    };
    add_leaf(first);
    for (size_t hop = 2; path.follows_tables() && hop + 1 < route.size(); ++hop)
        path.parts.push_back(switch_parts_[route[hop].node]);
    if (last != first) add_leaf(last);
}

std::vector<Part> Network::switches_feeding(Part cable, fabric::PortRef to) const {
    const auto lid = topology_.port(to).lid;
    const auto takes = [&](fabric::PortRef exit) {
        const auto table = tables_.find(exit.node);
        return lid && table != tables_.end() && *lid < table->second.size() && table->second[*lid] == exit.port;
    };
    std::vector<Part> found;
    if (takes(element(cable).at)) found.push_back(switch_parts_[element(cable).at.node]);
    for (size_t next = 0; next < found.size(); ++next) {
        for (const fabric::Port& port : topology_.node(element(found[next]).at).ports) {
            // Tables that loop lead back to the first.
            if (port.peer && takes(*port.peer) && switch_parts_[port.peer->node] != found[0])
                found.push_back(switch_parts_[port.peer->node]);
        }
    }
    return found;
}

uint32_t Network::far_node(fabric::PortRef end) const { return topology_.port(end).peer.value_or(end).node; }

std::vector<fabric::PortRef> Network::link_at(fabric::PortRef end) const {
    return {end, topology_.port(end).peer.value_or(end)};
}

void Network::add_finding(const fabric::SavedFinding& finding) {
    if (!has_item({"link_degraded", "counter_growth", "cable_errors"}, finding.check)) return;
    for (const auto& end : finding.ends) findings_.emplace(end, finding);
}

std::vector<fabric::SavedFinding> Network::findings_at(fabric::PortRef end) const {
    std::vector<fabric::SavedFinding> found;
    for (const fabric::PortRef one : link_at(end)) {
        const auto [first, last] = findings_.equal_range({names_.label(one.node), one.port});
        for (auto entry = first; entry != last; ++entry) {
            if (std::ranges::count(found, entry->second.message, &fabric::SavedFinding::message) == 0)
                found.push_back(entry->second);
        }
    }
    return found;
}

}  // namespace ibkit::performance
