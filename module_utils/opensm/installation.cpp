#include "opensm/installation.h"

#include "packages/removals.h"
#include "rdma/kernel_modules.h"
#include "rdma/smi.h"
#include "system/error.h"

namespace ibkit::opensm {

void install_opensm(Task& task) {
    const Host& host = task.host;
    std::unique_ptr<packages::PackageManager> manager;
    // While it is held, an installation may have been cut short.
    if (!host.tools.has("opensm") || is_held(host.files)) {
        manager = packages::open_package_manager(host, read_supported_os(host.files), task.check_mode);
        task.lock("packages");
    }
    task.converge([&] {
        Plan plan;
        if (manager && !manager->installed_version("opensm")) {
            const packages::Transaction transaction = manager->resolve({{"opensm"}});
            packages::refuse_removals(*manager, transaction, std::nullopt, false);
            std::string packages;
            for (const auto& change : transaction.changes) packages += cat(change.name, " ", change.version, "\n");
            plan_hold(plan, host);
            plan.add(
                {"install opensm", "packages", "", packages, [&manager, transaction] { manager->apply(transaction); }});
        }
        return plan;
    });
}

void prepare_ports(Task& task, const Settings& settings) {
    const Host& host = task.host;
    const auto devices = rdma::read_devices(host.files, settings.exclude);
    const bool are_named = !settings.ports.empty();
    const auto ports = are_named ? eligible_ports(devices, settings.ports) : cluster_ports(devices);
    task.converge([&] {
        Plan plan;
        if (ports.empty() || rdma::has_mad_driver(host.files)) return plan;
        plan.add({"load ib_umad", "ib_umad", "not loaded\n", "loaded\n", [&host] {
                      host.tools.check({{"modprobe", "ib_umad"}});
                  }});
        return plan;
    });
    // No step of a plan: only trying tells whether a port has planes, and one that has none is no failure.
    for (const auto& port : ports) {
        if (!port.lacks_smi_device || !(are_named || port.has_link())) continue;
        const std::string change = cat("make an SMI device for ", port.device);
        if (task.check_mode) {
            task.result["changes"].push_back(change);
            throw MissingTool(port.text(), " has no SMI device yet, through which to ask its fabric.");
        }
        try {
            if (!rdma::make_smi_device(host, *std::ranges::find(devices, port.device, &rdma::Device::name))) continue;
        } catch (const MissingPrerequisite& error) {
            if (are_named || std::ranges::none_of(ports, &LocalPort::can_manage)) throw;
            task.warn(error.what());
            continue;
        }
        task.result["changes"].push_back(change);
        task.result["changed"] = true;
    }
}

}  // namespace ibkit::opensm
