#include "bringup/disruption.h"
#include "bringup/host_index.h"
#include "bringup/stage.h"
#include "bringup/stages/firmware_steps.h"
#include "bringup/stages/rollout_ways.h"
#include "bringup/survey.h"
#include "results/module_results.h"

namespace ibkit::bringup {
namespace {

Record& firmware_record(Job& job) { return job.cluster.fabric().records.at("firmware"); }

void stop_flow(Job& job, const std::string& why) {
    Record& record = firmware_record(job);
    if (!record.ok()) return;
    record.status = RecordStatus::failed;
    record.message = why;
    record.data.stopped = true;
    job.warn(why);
}

// Why a step that was asked for may not run.
std::string skip_reason(Job& job, const FirmwareStep& step) {
    if (job.settings.report_follows() && hosts_have_stopped(job)) return "the flow stopped at the hosts' adapters.";
    // Without a manager no restarted link comes back, but a command may be what starts one.
    const bool may_do_without = !step.kind || (job.settings.check_mode && !step.is_in_band);
    if (job.lacks_master() && !may_do_without) return "there is no subnet manager.";
    return firmware_record(job).ok() ? "" : "the flow stopped before it.";
}

// The restart of any switch reroutes traffic, so every host counts. One that could not be read may have jobs, too.
Strings hosts_not_cleared(Job& job) {
    const auto hosts = job.cluster.in_run();
    const auto has_drain_tasks = [&](auto* host) {
        if (host->was_read()) return host->variables.is_on("infiniband_drain_tasks");
        return !host->is_unreachable || !job.host_variable(host->name, "infiniband_drain_tasks").is_null();
    };
    Strings names;
    if (job.settings.check_mode || std::ranges::none_of(hosts, has_drain_tasks)) return names;
    for (const ClusterHost* host : hosts) {
        if (may_disturb(job, *host) != Clearance::go) names.push_back(host->name);
    }
    return names;
}

// Bad input for a late step is refused before the first one writes, and the trials tell whether links will drop.
void try_steps(Job& job) {
    const auto steps = asked_firmware_steps(job.variables());
    job.cluster.fabric().records.erase("firmware");
    if (steps.empty()) return job.state.play.step.clear();
    job.new_fabric_record("firmware");
    if (const std::string fault = provide_firmware_input(job); !fault.empty()) stop_flow(job, fault);
    if (const std::string fault =
            firmware_record(job).ok() ? find_rollout_ways(job, firmware_record(job).data.skipped) : "";
        !fault.empty())
        stop_flow(job, fault);
    // The stage check has tried the steps on the manager host's first fabric.
    if (job.state.rollout_ways.size() > 1) job.state.tried_steps.clear();
    const bool may_drop_links = job.variables().is_on("infiniband_allow_link_loss");
    const bool has_undrained = !hosts_not_cleared(job).empty();
    const HostIndex index(job.cluster);
    std::set<std::string> burnt_in_band;
    for (const FirmwareStep* step : job.settings.check_mode ? decltype(steps)() : steps) {
        const bool is_known = (step == steps.front() && job.state.rollout_ways.size() == 1) ||
                              has_item(job.state.tried_steps, step->name);
        const bool may_drain = has_undrained && (may_drop_links || step->kind == VersionKind::adapter);
        if (!skip_reason(job, *step).empty() || (is_known && !may_drain)) continue;
        const ModuleResult trial = call_firmware_step(job, *step, true, true);
        job.state.firmware_trials[step->name] = {{"versions", trial["versions"]}};
        if (trial.has("msg")) stop_flow(job, cat(step->title, " stopped the flow. ", trial.message()));
        for (const VersionRow& row : read_versions(trial.json)) {
            if (!may_drain || row.status != VersionStatus::planned) continue;
            if (row.kind == VersionKind::adapter) burnt_in_band.merge(index.find_label(row.name));
            job.state.drops_links |= row.kind != VersionKind::adapter;
        }
    }
    auto hosts = job.cluster.in_run();
    std::erase_if(hosts, [&](auto* host) { return !job.state.drops_links && !burnt_in_band.contains(host->name); });
    if (!firmware_record(job).ok()) return;
    order_drains(job, hosts);
}

void take_firmware_drain(Job& job, ClusterHost& host, const Replies& replies) {
    if (replies.failure) job.warn(cat(host.name, " could not be drained: ", replies.failure->message()));
}

void add_unknown(RecordData& data, const FirmwareStep& step, const std::string& why) {
    if (step.kind)
        data.versions.push_back({.kind = *step.kind,
                                 .name = "(all)",
                                 .status = VersionStatus::unknown,
                                 .message = cat(step.title, " cannot be planned yet. ", why)});
}

void leave_out(Job& job, const FirmwareStep& step, const std::string& why) {
    RecordData& data = firmware_record(job).data;
    data.skipped.push_back(cat(step.title, ": ", why));
    const auto rows = read_versions(job.state.firmware_trials.value(step.name, Json::object()));
    for (VersionRow row : rows) {
        if (row.status == VersionStatus::planned) {
            row.status = VersionStatus::waiting;
            row.message = cat(row.name, " still runs ", row.current.value_or("its old version"), ": ", why);
        }
        data.versions.push_back(row);
    }
    if (rows.empty() && job.settings.check_mode) add_unknown(data, step, "It is left out, since " + why);
}

void take_firmware_step(Job& job) {
    const auto steps = asked_firmware_steps(job.variables());
    const auto found =
        std::ranges::find(steps, job.state.ordering_step, [](auto* step) { return cat("firmware.", step->name); });
    job.result["skipped"] = true;
    if (found == steps.end()) return;
    const FirmwareStep& step = **found;
    const Strings undrained = hosts_not_cleared(job);
    if (job.state.drops_links && !undrained.empty())
        stop_flow(job, cat("No device was written, since ", undrained.size(),
                           " of the hosts could not be drained: ", some_of(undrained, 10), "."));
    if (const std::string why = skip_reason(job, step); !why.empty()) return leave_out(job, step, why);

    job.result.erase("skipped");
    const ModuleResult result = call_firmware_step(job, step, false, undrained.empty());
    RecordData& data = firmware_record(job).data;
    if (job.settings.check_mode && result.lacks_prerequisite()) return add_unknown(data, step, result.message());
    std::ranges::copy(result.texts("left_out"), std::back_inserter(data.skipped));
    std::ranges::copy(read_versions(result.json), std::back_inserter(data.versions));
    std::ranges::copy(read_changes(result.json), std::back_inserter(data.changes));
    std::ranges::copy(read_findings(result.json), std::back_inserter(data.findings));
    // A module that did not answer, as over a lost connection, may have got anywhere.
    data.disturbed |= (result.changed() || (result.failed() && !result.has("changed"))) && !job.settings.check_mode;
    if (result.has("msg")) return stop_flow(job, cat(step.title, " stopped the flow. ", result.message()));
    for (const auto& error : result.texts("configuration_errors"))
        data.findings.push_back({"switch_commands", Severity::error, error});
}

// The links that a restart dropped have counted that, and the stage health judges the counters' growth since the last
// scan.
void discover_again(Job& job) {
    const RecordData& data = firmware_record(job).data;
    if (!data.stopped && std::ranges::count(data.versions, VersionStatus::failed, &VersionRow::status) == 0)
        release_burners(job);
    if (!data.disturbed) return;
    if (data.stopped && !left_drained(job).empty())
        job.warn(
            "The hosts stay drained, since the rollout stopped part of the way. A bring-up that gets through resumes "
            "them.");
    record_scan(job, "discover", Scan::discover);
}

}  // namespace

Stage firmware_stage() {
    return {.name = "firmware",
            .steps = {{"firmware", try_steps, take_firmware_drain},
                      {"firmware.mlnxos", take_firmware_step},
                      {"firmware.commands", take_firmware_step},
                      {"firmware.switches", take_firmware_step},
                      {"firmware.adapters", take_firmware_step},
                      {"firmware.cables", take_firmware_step},
                      {"firmware.discover", discover_again}}};
}

}  // namespace ibkit::bringup
