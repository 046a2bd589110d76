#include "bringup/stages/clusterkit.h"

#include "bringup/disruption.h"
#include "bringup/host_index.h"
#include "bringup/stage.h"
#include "results/module_results.h"
#include "system/error.h"
#include "system/host_range.h"

namespace ibkit::bringup {
namespace {

void fail_clusterkit(Job& job, const std::string& message, bool has_started = false) {
    Record& record = job.new_fabric_record("clusterkit");
    record.status = RecordStatus::failed;
    record.message = message;
    record.data.disturbed = has_started;
}

struct Participants {
    Strings named = {};    // as ClusterKit knows them
    Strings hosts = {};    // those of them that the inventory has, by its names
    Strings unknown = {};  // the others
    std::string fault = {};
};

Participants participants(Job& job) {
    Participants all;
    if (!job.variables().is_on("clusterkit_hostname")) return all;
    try {
        for (const Json& item : as_list(job.variables()["clusterkit_hostname"]))
            std::ranges::copy(expand_host_ranges(plain_text(item)), std::back_inserter(all.named));
    } catch (const Error& error) {
        return {.fault = cat("clusterkit_hostname: ", error.what())};
    }
    HostIndex index(job.cluster);
    for (const auto& name : job.settings.maintenance) index.add(name, name);
    for (const auto& name : all.named) {
        const auto found = index.find(name);
        if (found.empty()) all.unknown.push_back(name);
        all.hosts.insert(all.hosts.end(), found.begin(), found.end());
    }
    return all;
}

// ClusterKit reaches its hosts by itself, so each of them must be checked here. If it may not run, the record says why.
bool may_run_clusterkit(Job& job) {
    const Participants all = participants(job);
    const bool may_mean_spared_host = job.settings.is_narrowed || !job.cluster.names(Standing::maintenance).empty();
    Strings spared = may_mean_spared_host ? all.unknown : Strings(), failed;
    const std::set<std::string> named(all.hosts.begin(), all.hosts.end());
    for (const auto& name : hosts_loaded_by_clusterkit(job)) {
        const ClusterHost& host = job.cluster.host(name);
        if (!job.cluster.is(name, Standing::in_run)) {
            spared.push_back(name);
        } else if (named.contains(name)
                       ? host.has_failed() || !host.objection.empty() || may_disturb(job, host) == Clearance::never
                       : host.drain == Drain::attempted) {
            failed.push_back(name);
        }
    }
    if (!all.fault.empty()) {
        fail_clusterkit(job, all.fault);
    } else if (!failed.empty()) {
        fail_clusterkit(job, cat("ClusterKit did not run, since ", some_of(failed, 10),
                                 " failed. Mend that, or change clusterkit_hostname."));
    } else if (!spared.empty()) {
        job.new_fabric_record("clusterkit").data.skipped = {
            cat("ClusterKit (`clusterkit_hostname` has ", some_of(spared), ", which this run may not load).")};
    }
    return failed.empty() && spared.empty() && !all.named.empty();
}

void plan_clusterkit_drains(Job& job) {
    std::vector<ClusterHost*> hosts;
    for (const auto& name : may_run_clusterkit(job) ? hosts_loaded_by_clusterkit(job) : Strings())
        hosts.push_back(&job.cluster.host(name));
    order_drains(job, hosts);
}

void start_clusterkit(Job& job) {
    if (!may_run_clusterkit(job)) return;
    const Participants all = participants(job);
    Json options = job.variables().as_options({{"options", "clusterkit_options"},
                                               {"path", "clusterkit_path"},
                                               {"devices", "ib_device"},
                                               {"home", "infiniband_clusterkit_hpcx"},
                                               {"timeout", "infiniband_clusterkit_timeout"},
                                               {"floor_percent", "infiniband_floor_percent"},
                                               {"peer_percent", "infiniband_peer_percent"},
                                               {"latency_peer_factor", "infiniband_latency_peer_factor"}});
    options.update({{"hosts", all.named}, {"fail_on_error", false}});
    fail_clusterkit(job, "ClusterKit gave no result.", true);
    job.order(all.hosts.empty() ? job.state.manager : all.hosts.front(),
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
        fail_clusterkit(job, result.message(), !result.lacks_prerequisite());
    }
}

}  // namespace

Strings hosts_loaded_by_clusterkit(Job& job) {
    const Participants all = participants(job);
    std::set<std::string> hosts(all.hosts.begin(), all.hosts.end());
    for (const auto& name : all.unknown.empty() ? Strings() : job.cluster.names(Standing::in_run)) hosts.insert(name);
    return {hosts.begin(), hosts.end()};
}

Stage clusterkit_stage() {
    return {.name = "clusterkit",
            .steps = {{"clusterkit", plan_clusterkit_drains, fail_unless_drained},
                      {"clusterkit.run", start_clusterkit, take_clusterkit}},
            .needs_fabric = true};
}

}  // namespace ibkit::bringup
