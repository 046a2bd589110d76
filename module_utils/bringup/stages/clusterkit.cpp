#include "bringup/disruption.h"
#include "bringup/host_index.h"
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

struct Participants {
    Strings named = {};                    // as ClusterKit knows them; none if it is not to run
    std::vector<ClusterHost*> hosts = {};  // those of them that are the cluster's
};

// ClusterKit reaches its hosts by itself, so each of them must be checked here.
Participants clusterkit_hosts(Job& job) {
    if (!job.variables().is_on("clusterkit_hostname")) return {};
    Participants all;
    try {
        for (const Json& item : as_list(job.variables()["clusterkit_hostname"]))
            std::ranges::copy(expand_host_ranges(plain_text(item)), std::back_inserter(all.named));
    } catch (const Error& error) {
        fail_clusterkit(job, cat("clusterkit_hostname: ", error.what()));
        return {};
    }
    HostIndex index(job.cluster);
    for (const auto& name : job.settings.maintenance) index.add(name, name);
    Strings spared, failed;
    for (const auto& name : all.named) {
        if (index.find(name).empty() && job.settings.is_narrowed) spared.push_back(name);
        for (const auto& found : index.find(name)) {
            ClusterHost& host = *all.hosts.emplace_back(&job.cluster.host(found));
            if (!job.cluster.is(found, Standing::in_run)) {
                spared.push_back(name);
            } else if (host.has_failed() || !host.objection.empty() || may_disturb(job, host) == Clearance::never) {
                failed.push_back(name);
            }
        }
    }
    if (!failed.empty()) {
        fail_clusterkit(job, cat("ClusterKit did not run, since ", some_of(failed, 10),
                                 " failed. Mend that, or change clusterkit_hostname."));
    } else if (!spared.empty()) {
        job.new_fabric_record("clusterkit").data.skipped = {
            cat("ClusterKit (`clusterkit_hostname` has ", some_of(spared), ", which this run may not load).")};
    }
    return failed.empty() && spared.empty() ? all : Participants();
}

void plan_clusterkit_drains(Job& job) { order_drains(job, clusterkit_hosts(job).hosts); }

void start_clusterkit(Job& job) {
    const auto [named, hosts] = clusterkit_hosts(job);
    if (named.empty()) return;
    Json options = job.variables().as_options({{"options", "clusterkit_options"},
                                               {"path", "clusterkit_path"},
                                               {"devices", "ib_device"},
                                               {"home", "infiniband_clusterkit_hpcx"},
                                               {"timeout", "infiniband_clusterkit_timeout"},
                                               {"floor_percent", "infiniband_floor_percent"}});
    options.update({{"hosts", named}, {"fail_on_error", false}});
    fail_clusterkit(job, "ClusterKit gave no result.");
    job.order(hosts.empty() ? job.state.manager : hosts.front()->name,
              {{"clusterkit", {{{"ib_clusterkit", options}}}}});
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
