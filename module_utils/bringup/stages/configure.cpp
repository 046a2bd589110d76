#include "bringup/stage.h"
#include "results/module_results.h"

namespace ibkit::bringup {
namespace {

const Strings kConfiguredModules{"ib_sriov", "ib_ipoib", "ib_tuning", "ibkit"};

// What the dry run found holds only while the driver, the cards and the links stay as they were.
bool needs_configuring(const ClusterHost& host) {
    const bool waits = std::ranges::any_of(read_interface_rows(host.dry_run["ib_ipoib"].json), &InterfaceRow::waiting);
    return std::ranges::any_of(kConfiguredModules, [&](const std::string& label) {
        return host.dry_run.has(label) && (waits || host.disturbed || !host.dry_run[label].is("settled"));
    });
}

void plan_configuration(Job& job) {
    for (ClusterHost* host : job.hosts_in_stage()) {
        job.record(*host).data.interfaces = read_interface_rows(host->dry_run["ib_ipoib"].json);
        if (!needs_configuring(*host)) continue;
        Order order{{"configure", {}}};
        const Record* prepared = host->find("prepare");
        if (prepared != nullptr && prepared->data.protocols_pending && !host->reboot_reasons.empty())
            order["protocols_pending"];
        job.order(host->name, order);
    }
}

void take_configuration(Job& job, ClusterHost& host, const Replies& replies) {
    RecordData& data = job.record(host).data;
    for (const auto& label : kConfiguredModules)
        std::ranges::copy(read_changes(replies["configure"][label].json), std::back_inserter(data.changes));
    data.interfaces = read_interface_rows(replies["configure"]["ib_ipoib"].json);
    job.got_through(host, replies, "configure");
}

}  // namespace

Stage configure_stage() {
    return {.name = "configure",
            .steps = {{"configure", plan_configuration, take_configuration}},
            .is_of_hosts = true,
            .dry_run = kConfiguredModules};
}

}  // namespace ibkit::bringup
