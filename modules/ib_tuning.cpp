#include "tuning/host_tuning.h"
#include "tuning/protocol_task.h"

namespace ibkit {

void run_module(Task& task) {
    const IbTuningOptions options(task.options);
    options.within(options.arguments_version, 1, 1);
    const auto requests = tuning::read_protocols(options);
    const tuning::HostTuning host_tuning(options);
    task.lock("tuning");
    task.result["reboot_required"] = false;
    task.result["reboot_reasons"] = Json::array();

    std::vector<tuning::ProtocolWish> wishes;
    if (!requests.empty()) {
        wishes = tuning::resolve_ports(task.host.files, requests);
        tuning::converge_protocols(task, options, wishes, host_tuning);
    }
    task.converge([&] { return host_tuning.plan(task, wishes); });
}

}  // namespace ibkit
