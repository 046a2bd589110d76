#include "opensm/installation.h"
#include "opensm/managers.h"
#include "opensm/request.h"
#include "opensm/running.h"
#include "system/error.h"
#include "system/services.h"

namespace ibkit {

void run_module(Task& task) {
    const IbOpensmOptions options(task.options);
    const opensm::Settings settings = opensm::read_settings(options);
    const opensm::Supervision supervision = opensm::read_supervision(options);
    if (options.state == "status") {
        task.result["changes"] = Json::array();
        task.result["instances"] = opensm::describe_running(task.host, settings.exclude);
        return;
    }
    // A unit runs this as it starts, which may be while another run holds the lock and waits for that unit.
    if (options.state == "prepared") {
        opensm::prepare_ports(task, settings);
        return;
    }
    if (!systemd_is_running(task.host.files))
        throw Error("OpenSM is run by systemd, and this host has not booted with it.");
    task.lock("opensm");
    if (options.state == "stopped") {
        task.converge([&] { return opensm::plan_no_managers(task.host); });
        return;
    }
    if (!task.host.tools.has("opensm"))
        opensm::eligible_ports(rdma::read_devices(task.host.files, settings.exclude), settings.ports);
    opensm::install_opensm(task);
    if (options.state == "started") {
        opensm::run_managers(task, settings, supervision);
    } else {
        opensm::prepare_ports(task, settings);
    }
}

}  // namespace ibkit
