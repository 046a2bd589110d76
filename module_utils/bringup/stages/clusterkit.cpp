#include "bringup/disruption.h"
#include "bringup/stage.h"
#include "results/module_results.h"
#include "system/error.h"
#include "system/host_range.h"

namespace ibkit::bringup {
namespace {

void fail_clusterkit(Job& job, const std::string& message) {
    Record& record = job.new_fabric_record("clusterkit");
    record.status = RecordStatus::failed;
    record.message = message;
}

// ClusterKit reaches its hosts by itself, so each of them must be checked here. Empty if it is not to run.
Strings clusterkit_hosts(Job& job) {
    if (!job.variables().is_on("clusterkit_hostname")) return {};
    Strings named;
    try {
        for (const Json& item : as_list(job.variables()["clusterkit_hostname"])) {
            for (const auto& name : expand_host_ranges(plain_text(item))) named.push_back(name);
        }
    } catch (const Error& error) {
        fail_clusterkit(job, cat("clusterkit_hostname: ", error.what()));
        return {};
    }
    const std::set<std::string> resting(job.settings.maintenance.begin(), job.settings.maintenance.end());
    Strings spared, failed;
    for (const auto& name : named) {
        const ClusterHost& host = job.cluster.host(name);
        if (!job.cluster.has(name) && !resting.contains(name) && !job.settings.is_narrowed) continue;
        if (!job.cluster.is(name, Standing::in_run)) {
            spared.push_back(name);
        } else if (host.has_failed() || !host.objection.empty() || may_disturb(job, host) == Clearance::never) {
            failed.push_back(name);
        }
    }
    if (!failed.empty()) {
        fail_clusterkit(job, cat("ClusterKit did not run, since ", some_of(failed, 10),
                                 " failed. Mend that, or change clusterkit_hostname."));
    } else if (!spared.empty()) {
        job.new_fabric_record("clusterkit").data.skipped = {
            cat("ClusterKit: clusterkit_hostname has ", some_of(spared), ", which this run may not load.")};
    }
    return failed.empty() && spared.empty() ? named : Strings();
}

void plan_clusterkit_drains(Job& job) {
    std::vector<ClusterHost*> hosts;
    for (const auto& name : clusterkit_hosts(job)) {
        if (job.cluster.has(name)) hosts.push_back(&job.cluster.host(name));
    }
    order_drains(job, hosts);
}

void start_clusterkit(Job& job) {
    const Strings hosts = clusterkit_hosts(job);
    if (hosts.empty()) return;
    Json options = job.variables().as_options({{"options", "clusterkit_options"},
                                               {"path", "clusterkit_path"},
                                               {"devices", "ib_device"},
                                               {"home", "infiniband_clusterkit_hpcx"},
                                               {"timeout", "infiniband_clusterkit_timeout"},
                                               {"floor_percent", "infiniband_floor_percent"}});
    options.update({{"hosts", hosts}, {"fail_on_error", false}});
    const auto first = std::ranges::find_if(hosts, [&](const std::string& name) { return job.cluster.has(name); });
    fail_clusterkit(job, "ClusterKit gave no result.");
    job.order(first == hosts.end() ? job.state.manager : *first, {{"clusterkit", {{{"ib_clusterkit", options}}}}});
}

void take_clusterkit(Job& job, ClusterHost& /*host*/, const Replies& replies) {
    const ModuleResult result = replies.failure.value_or(replies["clusterkit"]["ib_clusterkit"]);
    if (result.has("verdict")) {
        RecordData& data = job.new_fabric_record("clusterkit").data = read_module_result(result.json);
        for (const auto& [list, total] : {std::pair{"findings", "finding_count"}, {"pairs", "pair_count"}}) {
            if (result.has(total) && result[total] > result[list].size())
                data.skipped.push_back(cat("ClusterKit's list of ", list, " has ", result[list].size(), " of ",
                                           to_text(result[total]), ". All were judged."));
        }
    } else if (job.settings.check_mode &&
               (result.has("command") || result.lacks_prerequisite())) {  // HPC-X may be yet to come
        job.new_fabric_record("clusterkit").data.skipped = {"ClusterKit: check mode measures nothing."};
    } else if (result.failed()) {
        fail_clusterkit(job, result.message());
    }
}

}  // namespace

Stage clusterkit_stage() {
    return {.name = "clusterkit",
            .steps = {{"clusterkit", plan_clusterkit_drains, fail_unless_drained},
                      {"clusterkit.run", start_clusterkit, take_clusterkit}},
            .needs_fabric = true};
}

}  // namespace ibkit::bringup
