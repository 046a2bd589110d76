#include "fabric/checks/plan_scope.h"

#include "fabric/panel.h"

namespace ibkit::fabric {
namespace {

bool is_trunk(const Topology& topology, const Cable& cable) {
    return topology.node(cable.one).is_switch() && topology.node(cable.other).is_switch();
}

// As in a snapshot or a cable list of ours: "core1/L01" and "core1/S02".
bool joins_modules(const std::string& one, const std::string& other) {
    const size_t slash = one.find('/');
    if (slash == std::string::npos || other.size() <= slash + 1 || !other.starts_with(one.substr(0, slash + 1)))
        return false;
    return has_item({"ls", "sl"}, lower(one.substr(slash + 1, 1) + other[slash + 1]));
}

}  // namespace

bool joins_switches(const Topology& plan, const Names& names, const Cable& cable) {
    return is_trunk(plan, cable) && !joins_modules(names.name(cable.one.node), names.name(cable.other.node));
}

PlanScope::PlanScope(const Topology& plan, const Names& names) {
    for (const Cable& cable : plan.cables()) {
        if (is_internal(plan, cable)) continue;
        if (!is_trunk(plan, cable)) {
            has_hosts = true;
        } else if (joins_modules(names.name(cable.one.node), names.name(cable.other.node))) {
            has_backplanes = true;
        } else {
            has_trunks = true;
        }
    }
    // The plan of a single switch has no trunk because there is to be none.
    if (std::ranges::count_if(plan.nodes, &Node::is_switch) < 2) has_trunks = true;
}

bool PlanScope::covers(const Topology& topology, const Cable& cable) const {
    if (is_internal(topology, cable)) return false;
    return !is_trunk(topology, cable) ? has_hosts : is_backplane(topology, cable) ? has_backplanes : has_trunks;
}

PlanScope::Cables PlanScope::divide(const Topology& topology) const {
    Cables cables;
    for (const Cable& cable : topology.cables()) {
        if (!is_internal(topology, cable))
            (covers(topology, cable) ? cables.covered : cables.left_out).push_back(cable);
    }
    return cables;
}

Strings describe_gaps(const Topology& topology, const std::vector<Cable>& left_out) {
    std::map<std::string_view, size_t> counts;
    for (const Cable& cable : left_out) {
        ++counts[!is_trunk(topology, cable)      ? "to hosts"
                 : is_backplane(topology, cable) ? "inside directors"
                                                 : "between switches"];
    }
    Strings gaps;
    for (const auto& [kind, count] : counts) {
        gaps.push_back(cat("Where the links ", kind, " lead (", count,
                           "), and whether any is missing: the plan has none of them."));
    }
    return gaps;
}

}  // namespace ibkit::fabric
