#include "fabric/task/plan_fitting.h"

#include "fabric/checks/matching.h"
#include "fabric/plan/layout.h"
#include "fabric/plan/other_cables.h"
#include "system/error.h"

namespace ibkit::fabric {
namespace {

bool has_host_without_device(const NamedFabric& plan) {
    for (uint32_t node = 0; node < plan.topology.nodes.size(); ++node) {
        if (!plan.names.host(node).empty() && plan.names.device(node).empty()) return true;
    }
    return false;
}

// Outside NVIDIA's sheets, nothing says that a host's port n is mlx5_<n-1>. It is taken so where like hosts show it.
std::set<std::string> hosts_that_count_mlx5(const NamedFabric& plan, const NamedFabric& fabric,
                                            const KnownHosts& hosts) {
    const Matching matching(plan, fabric);
    std::map<std::string, int> leads;  // by family: the ports that agree, less the others
    for (const auto& [planned, found] : matching.guessed_ports()) {
        const auto guid = fabric.topology.port(found).guid;
        const KnownPort* known = guid ? hosts.owner_of(*guid).second : nullptr;
        if (known == nullptr || !plan.names.device(planned.node).empty()) continue;
        leads[plan.names.family(planned.node)] += known->device == cat("mlx5_", planned.port - 1) ? 1 : -1;
    }
    std::set<std::string> counting;
    for (const auto& [planned, found] : matching.guessed_ports()) {
        const auto lead = leads.find(plan.names.family(planned.node));
        if (lead != leads.end() && lead->second >= 0) counting.insert(plan.names.host(planned.node));
    }
    return counting;
}

}  // namespace

void fit_plan(Inputs& inputs, const NamedFabric& fabric, bool one_of_several) {
    if (!inputs.cables) return;
    CablePlan cables = *std::exchange(inputs.cables, std::nullopt);
    const Site site(fabric.topology, fabric.names, inputs.hosts);
    if (const size_t others = cables.has_other_cables ? drop_other_cables(cables, site) : 0; others != 0)
        inputs.read_as.push_back(
            cat("expected: left out ", counted(others, "cable"), " on no InfiniBand switch's port."));
    if (cables.cables.empty() && !one_of_several) {
        throw Error(cables.file,
                    " has no cable on a switch or an adapter of this fabric. Check that it is this site's, ",
                    "and that it names devices as the fabric does.");
    }
    const bool all_count = cables.host_ports_count_mlx5;
    inputs.plan.emplace(lay_out(cables, site, [&](const std::string& /*host*/) { return all_count; }), inputs.name_map);
    if (all_count || inputs.hosts.empty() || !has_host_without_device(*inputs.plan)) return;
    const auto counting = hosts_that_count_mlx5(*inputs.plan, fabric, inputs.hosts);
    if (counting.empty()) return;
    inputs.read_as.push_back(cat("expected: the port n of ", counted(counting.size(), "host"),
                                 " was taken for mlx5_<n-1>, as most like hosts are cabled so."));
    const auto counts = [&](const std::string& host) { return counting.contains(short_name(host)); };
    inputs.plan.emplace(lay_out(cables, site, counts), inputs.name_map);
}

}  // namespace ibkit::fabric
