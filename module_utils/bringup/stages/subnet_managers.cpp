#include "bringup/stage.h"
#include "bringup/stages/firmware_steps.h"
#include "bringup/survey.h"
#include "results/module_results.h"

namespace ibkit::bringup {
namespace {

void plan_managers(Job& job) {
    for (const ClusterHost* host : job.hosts_in_stage()) {
        if (has_item(job.settings.subnet_managers, host->name)) job.order(host->name, {{"opensm", {}}});
    }
}

void take_manager(Job& job, ClusterHost& host, const Replies& replies) {
    const ModuleResult opensm = replies["opensm"]["ib_opensm"];
    job.record(host).data.changes = read_changes(opensm.json);
    job.got_through(host, replies, "opensm");
    if (!opensm["instances"].empty()) {
        const Strings own = host.infiniband_guids();
        std::erase_if(job.state.managers_ports, [&](const std::string& guid) { return has_item(own, guid); });
        for (const Json& instance : opensm["instances"])
            add_once(job.state.managers_ports, plain_text(instance.at("guid")));
    }
    if (host.name == job.state.manager && !opensm["instances"].empty())
        job.state.scan_guid = opensm["instances"][0].at("guid");
}

// A port without a cable never comes up, so one active port is enough unless another is on its way.
bool has_settled_links(const ClusterHost& host) {
    bool is_active = false;
    for (const PortFacts& port : host.ports()) {
        if (port.has_link() && port.state != "active") return false;
        is_active |= port.has_link();
    }
    return is_active;
}

void find_master(Job& job) {
    // They may turn the switches' own subnet managers on or off.
    const bool sent_commands = !job.settings.is_return() && send_switch_commands_early(job);
    record_scan(job, "master", Scan::master);
    if (job.lacks_master() || job.settings.check_mode) return;
    const auto hosts = job.hosts_in_stage();
    const bool fabric_changed = sent_commands || std::ranges::any_of(hosts, [&](ClusterHost* host) {
                                    return !job.record(*host).data.changes.empty();
                                });
    for (const ClusterHost* host : hosts) {
        if (!fabric_changed && !host->disturbed && has_settled_links(*host)) continue;
        Call wait = read_facts(*host);
        wait.options["wait_for_links"] = job.variables()["infiniband_link_timeout"];
        job.order(host->name, {{"links", {{wait}}}});
    }
}

// The hosts' checks judge the ports.
void take_links(Job& /*job*/, ClusterHost& host, const Replies& replies) {
    host.take_facts(replies["links"]["ib_facts"]);
}

}  // namespace

Stage subnet_managers_stage() {
    return {.name = "subnet_managers",
            .steps = {{"subnet_managers", plan_managers, take_manager},
                      {"subnet_managers.master", find_master, take_links}},
            .is_of_hosts = true};
}

}  // namespace ibkit::bringup
