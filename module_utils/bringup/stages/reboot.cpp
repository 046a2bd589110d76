#include "bringup/batches.h"
#include "bringup/disruption.h"
#include "bringup/stage.h"
#include "results/module_results.h"

namespace ibkit::bringup {
namespace {

bool has_update_to_install(const ClusterHost& host) {
    const auto drivers = read_versions(host.dry_run["ib_ofed"].json);
    const auto cards = read_card_rows(host.dry_run["ib_hca_fw"].json);
    return std::ranges::count(drivers, VersionStatus::planned, &VersionRow::status) > 0 ||
           std::ranges::count(cards, CardStatus::outdated, &CardRow::status) > 0;
}

void plan_reboots(Job& job) {
    Strings due;
    size_t throttle = 0;  // all at once
    for (ClusterHost* host : job.hosts_in_stage()) {
        job.record(*host).data.reboot_reasons = host->reboot_reasons;
        // A canary has had its one reboot.
        if (host->reboot_reasons.empty() || host->rebooted) continue;
        if (!host->variables.is_on("infiniband_allow_reboot")) continue;
        if (const std::string objection = objection_to_reboot(*host); !objection.empty()) {
            job.fail(*host, "Not rebooted. " + objection);
            continue;
        }
        if (job.settings.check_mode) continue;
        // After the reboot its driver and cards are brought up to date, which must not overtake a canary.
        if (!host->awaited.empty() && !host->variables.is_on("infiniband_replace_canary")) {
            job.fail(*host,
                     cat("It waits for the canary ", host->awaited.begin()->first, ". Run the stage prepare first."));
            continue;
        }
        if (job.settings.reboots_unprepared() && has_update_to_install(*host)) {
            job.fail(*host,
                     "Its driver or its cards would be updated after the reboot, but tags leave out the stage prepare. "
                     "Run that first.");
            continue;
        }
        due.push_back(host->name);
        const size_t own = host->variables.number("infiniband_throttle_reboot");
        if (own > 0 && (throttle == 0 || own < throttle)) throttle = own;
    }
    job.state.rollout.batches = in_batches_of(throttle == 0 ? due.size() : throttle, due);
    play_batches(job);
}

void start_reboot_batch(Job& job) {
    for (const auto& name : start_batch(job)) {
        ClusterHost& host = job.cluster.host(name);
        if (may_disturb(job, host) == Clearance::never) {
            job.fail(host, "It could not be drained.");
            continue;
        }
        Order order{{"change", {}}, {"reboot", {}}};
        add_drain(job, host, order);
        if (!job.settings.report_follows() && host.variables.is_on("infiniband_resume_tasks")) order["configure"];
        job.order(name, order);
    }
}

void take_rebooted(Job& job, ClusterHost& host, const Replies& replies) {
    RecordData& data = job.record(host).data;
    take_reboot(host, replies["change"], data);
    data.reboot_reasons = host.reboot_reasons;
    // A host whose drain has failed was not touched, and is no reason to think that others would not come back.
    if (job.got_through(host, replies, "change") || host.drain == Drain::attempted) return;
    if (job.state.rollout.stop.empty())
        job.state.rollout.stop =
            cat("Not rebooted, because the reboot of ", host.name, " failed. Look at ", host.name, " first.");
}

void conclude_reboots(Job& job) {
    for (ClusterHost* host : hosts_left_waiting(job)) job.fail(*host, job.state.rollout.stop);
}

}  // namespace

Stage reboot_stage() {
    return {.name = "reboot",
            .steps = {{"reboot.rollout", plan_reboots},
                      {"reboot.batch", start_reboot_batch, take_rebooted},
                      {"reboot.resume", resume_batch, take_resume}},
            .is_of_hosts = true,
            .conclude = conclude_reboots};
}

}  // namespace ibkit::bringup
