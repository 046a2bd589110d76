#include "net/ipoib_task.h"

#include "net/checkpoint.h"

namespace ibkit::net {
namespace {

Json describe_interface(const Target& target, const Live& live) {
    const Interface& interface = target.interface;
    Json item = {{"name", interface.name}, {"addresses", texts_of(interface.addresses)}};
    if (!target.backend) {
        item["state"] = "absent";
        return item;
    }
    item["mode"] = rdma::name_of(interface.mode);
    item["mtu"] = live.expected_mtu(interface);
    item["backend"] = target.backend->name();
    item["waiting"] = live.is_waiting(interface);
    if (const Bond* bond = interface.as_bond()) item["members"] = bond->members;
    return item;
}

}  // namespace

void converge_or_roll_back(Task& task, Links& links, const Managers& managers, const std::vector<Target>& targets,
                           bool allow_disconnect) {
    std::optional<Checkpoint> checkpoint;
    try {
        task.converge([&] {
            Plan plan = plan_ipoib(task.host, links, managers, targets, allow_disconnect);
            if (!task.check_mode && !plan.steps.empty() && !checkpoint)
                checkpoint.emplace(task.host, links, managers, targets);
            return plan;
        });
    } catch (const Error& error) {
        if (!checkpoint) throw;
        const Strings faults = checkpoint->roll_back(allow_disconnect);
        task.result["rolled_back"] = faults.empty();
        throw Error(error.what(), faults.empty() ? " The files and the interfaces are as they were before."
                                                 : " Going back failed too: " + join(faults, " "));
    }
}

Json describe_interfaces(const Files& files, Links& links, const std::vector<Target>& targets) {
    Json interfaces = Json::array();
    for (const auto& target : targets) {
        if (target.request) interfaces[*target.request] = describe_interface(target, {files, links});
    }
    // Those of items that were passed over.
    interfaces.erase(std::remove(interfaces.begin(), interfaces.end(), Json()), interfaces.end());
    return interfaces;
}

}  // namespace ibkit::net
