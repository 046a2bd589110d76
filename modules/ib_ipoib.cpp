#include "net/ipoib_options.h"
#include "net/ipoib_task.h"

namespace ibkit {

void run_module(Task& task) {
    const IbIpoibOptions options(task.options);
    const net::IpoibSettings settings = net::read_ipoib_settings(options, task.check_mode);
    const auto links = net::kernel_links();
    const auto addresses = net::resolve_all_addresses(settings, *links);
    task.result["addresses"] = Json::array();
    for (const auto& of_one : addresses) {
        for (const auto& address : of_one) task.result["addresses"].push_back(address.text());
    }

    task.lock("network");
    const net::Managers managers(task.host);
    const auto targets = net::resolve_targets(task.host, *links, managers, settings, addresses);
    net::converge_or_roll_back(task, *links, managers, targets, options.allow_disconnect);
    task.result["interfaces"] = net::describe_interfaces(task.host.files, *links, targets);
}

}  // namespace ibkit
