#include "fabric/task/outputs.h"

#include "fabric/checks/results.h"
#include "fabric/formats/cable_list.h"
#include "fabric/formats/ibnetdiscover.h"
#include "fabric/physical/inventory.h"
#include "fabric/planes.h"
#include "fabric/routing/stored_routes.h"
#include "fabric/task/paths.h"

namespace ibkit::fabric {
namespace {

Strings reset_ports(Task& task, const ScanSettings& settings, NamedFabric& fabric) {
    const auto ports = ports_with_errors(fabric.topology);
    std::vector<PortRef> refused;
    Step step{cat("reset the error counters of ", counted(ports.size(), "port")), "ports that have counted errors", "",
              "", [&] { refused = clear_counters(settings, fabric.topology, ports); }};
    for (size_t index = 0; index < std::min<size_t>(ports.size(), 200); ++index)
        step.before += fabric.names.end(ports[index]) + "\n";
    // The ports' confirmation is the read-back. A second scan would find new errors on a bad cable.
    Plan plan;
    if (!ports.empty()) plan.add(step);
    task.converge([&] { return std::exchange(plan, {}); });

    std::ranges::sort(refused);
    Strings names;
    for (const PortRef ref : ports) {
        Port& port = fabric.topology.port(ref);
        if (std::ranges::binary_search(refused, ref)) {
            names.push_back(fabric.names.end(ref));
        } else if (port.counters) {
            port.counters = share({.wide = port.counters->wide});
            port.earlier_counters.reset();
        }
    }
    task.result["cleared_ports"] = ports.size() - names.size();
    return names;
}

}  // namespace

Strings reset_counters(Task& task, const ScanSettings& settings, NamedFabric& fabric,
                       std::optional<NamedFabric>& chips) {
    if (!chips) return reset_ports(task, settings, fabric);
    Strings refused = reset_ports(task, settings, *chips);
    Topology cleared = chips->topology;
    fold_planes(cleared);
    fabric.topology.nodes = std::move(cleared.nodes);
    return refused;
}

void write_files(Task& task, const IbFabricOptions& options, const Assessment& assessment,
                 const std::vector<CableEnd>& cables) {
    task.result["written"] = Json::array();
    const auto write = [&](const std::optional<std::string>& option, bool must_be_whole,
                           const std::function<std::string()>& render) {
        const auto path = absolute_path(option);
        if (!path) return;
        if (must_be_whole && !assessment.topology.unfinished.empty()) {
            return task.warn(cat(*path, " was not written, since the scan could not finish."));
        }
        if (!task.check_mode) task.host.files.replace(*path, render());
        task.result["written"].push_back(*path);
    };
    write(options.snapshot, false, [&] {
        auto lists = snapshot_lists(assessment, cables);
        add_stored_routes(lists, assessment.topology, options.forwarding_tables);
        return render_snapshot(assessment.topology, std::move(lists));
    });
    write(options.cable_list, true, [&] { return render_cable_list(assessment.topology, assessment.names); });
    write(options.cable_inventory, true, [&] { return render_cable_inventory(assessment.topology, assessment.names); });
    if (options.cable_inventory && cables.empty())
        task.warn("cable_inventory lists no cable, since none could be read. See not_checked.");
    write(options.topology_file, true, [&] { return render_node_records(assessment.topology); });
}

}  // namespace ibkit::fabric
