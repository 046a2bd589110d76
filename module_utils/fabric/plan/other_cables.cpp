#include "fabric/plan/other_cables.h"

#include <unordered_set>

#include "fabric/plan/switch_ports.h"

namespace ibkit::fabric {
namespace {

// An mlx5 device may as well be Ethernet, so it counts only on evidence, or where there can be none.
bool is_infiniband_port(const PlannedEnd& end, const Site& site) {
    if (end.device.empty()) return false;
    if (site.topology.nodes.empty() || lower(end.device).starts_with("ib")) return true;
    return site.has_adapter(end.node, end.device) || site.find_port(end.node, end.device, 1) != nullptr;
}

bool is_switch_port(const PlannedEnd& end, const Site& site) {
    return (end.device.empty() || site.find_switch(end)) && parse_port_label(label_of(end)) && !site.has_host(end.node);
}

// Those that the fabric names, those that hosts' InfiniBand ports lead to, and all that are cabled to them: a switch
// that is off or has no name must not drop out of the plan.
std::unordered_set<std::string> infiniband_switches(const CablePlan& plan, const Site& site) {
    std::unordered_map<std::string, Strings> neighbours;
    Strings pending;
    for (const PlannedCable& cable : plan.cables) {
        for (const size_t side : {0, 1}) {
            const PlannedEnd& end = cable.ends.at(side);
            const PlannedEnd& far = cable.ends.at(1 - side);
            if (!is_switch_port(end, site)) continue;
            if (site.find_switch(end) || is_infiniband_port(far, site)) pending.push_back(short_name(end.node));
            if (is_switch_port(far, site)) neighbours[short_name(end.node)].push_back(short_name(far.node));
        }
    }
    std::unordered_set<std::string> found;
    while (!pending.empty()) {
        const auto [name, is_new] = found.insert(pending.back());
        pending.pop_back();
        if (is_new) std::ranges::copy(neighbours[*name], std::back_inserter(pending));
    }
    return found;
}

}  // namespace

size_t drop_other_cables(CablePlan& plan, const Site& site) {
    const auto switches = infiniband_switches(plan, site);
    // A label that we cannot read stays if its cable is InfiniBand, so that it is refused.
    const auto is_wanted = [&](const PlannedEnd& end, const PlannedEnd& far) {
        if (site.find_switch(end) && is_infiniband_port(far, site)) return true;
        return is_switch_port(end, site) && switches.contains(short_name(end.node));
    };
    return std::erase_if(plan.cables, [&](const PlannedCable& cable) {
        return !is_wanted(cable.ends[0], cable.ends[1]) && !is_wanted(cable.ends[1], cable.ends[0]);
    });
}

}  // namespace ibkit::fabric
