#include "bringup/run_records.h"

#include <chrono>

#include "bringup/disruption.h"
#include "bringup/fabrics.h"
#include "bringup/returns.h"
#include "bringup/scope.h"
#include "bringup/stages/upgrade.h"
#include "system/time_text.h"

namespace ibkit::bringup {
namespace {

constexpr std::string_view kHandedPrefix = "infiniband_stage_handed_";

std::string name_of_new_run() {
    const auto now = std::chrono::system_clock::now();
    const auto micro =
        std::chrono::duration_cast<std::chrono::microseconds>(now.time_since_epoch()).count() % 1'000'000;
    return cat(utc_text(std::chrono::system_clock::to_time_t(now), "%Y-%m-%dT%H:%M:%S."),
               cat(1'000'000 + micro).substr(1), "Z");
}

const char* scope_on_manager(const Job& job) { return job.settings.is_partial ? "partial" : "run"; }

std::vector<Record> kept_on_manager(Job& job, bool fabric_only) {
    const Call read{"ib_record", {{"scope", scope_on_manager(job)}, {"fabric_only", fabric_only}}};
    const ModuleResult kept = job.caller.on_host(job.state.manager, read);
    // Of a manager host outside the run, this is the first news.
    ClusterHost& manager = job.cluster.host(job.state.manager);
    if (!kept.connection_lost() || !job.settings.is_nightly() || manager.is_unreachable || manager.was_read())
        return records_in(kept);
    manager.is_unreachable = true;
    choose_manager(job);
    return records_in(job.caller.on_host(job.state.manager, read));
}

// The addresses that the hosts' checks expect outlast a run, until the stage configure gives them anew.
void forget_earlier_run(Job& job, ClusterHost& host) {
    const auto interfaces = host.interfaces();
    auto prepared = host.records.extract("prepare");
    host.records.clear();
    host.run = job.state.run;
    // Tags must not lift the hold that a failed burn has on reboots and on the fabric's firmware.
    const bool goes_on = job.settings.runs("reboot") || job.settings.runs("firmware");
    if (prepared && prepared.mapped().status == RecordStatus::failed && goes_on &&
        has_item(job.settings.skipped_stages, "prepare"))
        host.records.insert(std::move(prepared)).position->second.run = host.run;
    if (!interfaces.empty() && !job.settings.runs("configure") && job.settings.playbook != "check")
        host.records["interfaces"] = {host.run,         "interfaces", host.name,
                                      RecordStatus::ok, "",           {.interfaces = interfaces}};
}

// In a workflow, a host without a record of an earlier job's stage was lost with that job.
void require_earlier_stages(const Job& job, ClusterHost& host) {
    if (job.settings.stages.empty() || host.has_failed() || !host.objection.empty()) return;
    for (const Stage& stage : all_stages()) {
        const bool is_own = stage.name == job.settings.stages.front();
        if (stage.needs_fabric || (is_own && job.settings.playbook != "adapters")) return;
        if (stage.is_of_hosts && host.find(stage.name) == nullptr) {
            host.records[stage.name] = {
                host.run, stage.name, host.name, RecordStatus::failed,
                "It left no record of this stage. See whether that job, or the slice with this host, ran to its end."};
            return;
        }
        if (is_own) return;
    }
}

// A stage that tags left out of the run may have run by itself since.
void forget_skips_made_up_for(Job& job) {
    Record* scope = job.cluster.fabric().find("scope");
    const auto hosts = job.cluster.in_run();
    if (scope == nullptr || hosts.empty()) return;
    std::erase_if(scope->data.skipped_stages, [&](const std::string& stage) {
        const auto has_record = [&](const ClusterHost* holder) { return holder->find(stage) != nullptr; };
        return has_record(&job.cluster.fabric()) || std::ranges::all_of(hosts, has_record);
    });
}

void continue_run(Job& job, const std::vector<Record>& kept, const Handed& handed) {
    std::string& run = job.state.run;
    if (job.settings.in_workflow) {
        run = handed.run.empty() ? "not started" : handed.run;  // then no stored record may count
    } else if (!kept.empty() && !job.settings.is_partial) {
        run = kept.front().run;
    } else {
        for (const ClusterHost* host : job.cluster.in_run()) run = std::max(run, host->run);
        if (run.empty() && !kept.empty()) run = kept.front().run;
    }
    for (ClusterHost* host : job.cluster.in_run()) {
        // A stage by itself also takes what other runs have found, unless the host has missed the whole cluster's.
        const bool is_whole = job.state.uses_manager && !job.settings.is_partial;
        if (job.settings.in_workflow ? host->run != run : is_whole && host->run < run) forget_earlier_run(job, *host);
        if (job.settings.in_workflow || job.state.uses_manager) host->run = run;
        for (auto& entry : host->records) entry.second.run = host->run;
    }
    const bool needs_fabric_records = job.settings.in_workflow || job.settings.playbook == "report";
    const auto holder_of = [&](const Record& record) -> ClusterHost* {
        const bool counts = record.host.empty() ? needs_fabric_records : job.cluster.is(record.host, Standing::in_run);
        return counts && record.run == run ? &job.cluster.host(record.host) : nullptr;
    };
    for (const Record& record : kept) {
        if (ClusterHost* holder = holder_of(record)) holder->records.emplace(record.stage, record);
    }
    // A stored record of the same failure stays, since it has the data.
    for (const Record& failure : handed.failures) {
        ClusterHost* holder = holder_of(failure);
        const Record* stored = holder != nullptr ? holder->find(failure.stage) : nullptr;
        if (holder != nullptr && (stored == nullptr || stored->status != failure.status))
            holder->records[failure.stage] = failure;
    }
    if (!job.settings.in_workflow) return forget_skips_made_up_for(job);
    job.state.scan_guid = handed.scan_guid;
    for (ClusterHost* host : job.cluster.in_run()) {
        if (host->was_read()) require_earlier_stages(job, *host);
    }
}

}  // namespace

std::vector<Record> records_in(const ModuleResult& result) {
    return result.has("records") ? read_record_list(result["records"]) : std::vector<Record>();
}

// It is JSON text, since ansible-core 2.19 and later would read AWX's strings anew: as times, numbers or nothing.
Handed read_handed(Job& job) {
    Handed handed;
    const ModuleResult found = job.caller.on_controller({"variables", {{"prefix", kHandedPrefix}}});
    for (const Json& text : found["values"]) {
        const Json part = text.is_object() ? text : object_in(plain_text(text), "An artifact");
        handed.run = part.value("name", handed.run);
        handed.inventory_size = part.value("hosts", handed.inventory_size);
        handed.maintenance = part.value("maintenance", handed.maintenance);
        handed.scan_guid = part.value("scan_guid", handed.scan_guid);
        std::ranges::move(read_record_list(part.value("failures", Json::array())), std::back_inserter(handed.failures));
    }
    return handed;
}

Json hand_on(Job& job) {
    Json artifacts = Json::object();
    if (!job.settings.in_workflow || job.settings.check_mode) return artifacts;
    if (job.settings.starts_a_run())
        artifacts[cat(kHandedPrefix, "run")] = to_text({{"name", job.state.run},
                                                        {"hosts", job.settings.inventory_size},
                                                        {"maintenance", job.cluster.names(Standing::maintenance)}});
    std::vector<Record> failures;
    for (const Record& record : all_records(job)) {
        const bool is_own = record.host.empty() || job.settings.runs(record.stage);
        if (is_own && !record.ok() && record.status != RecordStatus::blocked)
            failures.push_back({record.run,
                                record.stage,
                                record.host,
                                record.status,
                                record.message,
                                {.stopped = record.data.stopped, .disturbed = record.data.disturbed}});
    }
    Json part{{"failures", as_json(failures)}};
    if (!job.state.scan_guid.empty()) part["scan_guid"] = job.state.scan_guid;
    // Of slices that set one name only the last counts, so each has its own.
    const size_t slice = std::hash<std::string>()(job.cluster.members().front().name);
    artifacts[cat(kHandedPrefix, job.settings.playbook, "_", hex(slice, 16))] = to_text(part);
    return artifacts;
}

Call replace_records(const char* scope, const std::vector<Record>& records) {
    return {cat("ib_record ", scope),
            {{"scope", scope}, {"records", as_json(records)}, {"replace", true}, {"read", false}}};
}

std::vector<Call> read_host_records() {
    return {
        {"ib_record host", {{"scope", "host"}}}, read_drain_note(), {"ib_record canaries", {{"scope", "canaries"}}}};
}

void take_host_records(ClusterHost& host, const ModuleResults& results) {
    for (const Record& record : records_in(results["ib_record host"])) {
        host.run = record.run;
        host.records[record.stage] = record;
    }
    for (const Record& note : records_in(results["ib_record drain"])) {
        host.has_drain_note = true;
        host.drain = Drain::left_earlier;
        host.drained_for.push_back(note.stage);
        host.drained_by = note.message;
        host.records["drain"] = note;  // until the run is known
    }
    for (const Record& note : records_in(results["ib_record canaries"]))
        host.awaited = host.noted = note.data.awaited_canaries;
}

void join_run(Job& job) {
    const bool is_new = job.settings.starts_a_run() || job.settings.is_nightly();
    std::vector<Record> kept = job.state.uses_manager ? kept_on_manager(job, is_new) : std::vector<Record>();
    recall_fabrics(job, kept);
    if (job.settings.is_partial && job.state.uses_manager) recall_fabrics_of_whole_runs(job);
    const Handed handed = read_handed(job);
    for (ClusterHost* host : job.cluster.in_run()) {
        const auto note = host->records.extract("drain");
        if (note && !is_new && job.settings.in_workflow && note.mapped().run == handed.run)
            host->drain = note.mapped().ok() ? Drain::drained : Drain::attempted;
    }
    if (!is_new) return continue_run(job, kept, handed);

    for (ClusterHost* host : job.cluster.in_run()) forget_earlier_run(job, *host);
    RecordData& scope = job.new_fabric_record("scope").data;
    scope.skipped_stages = job.settings.skipped_stages;
    for (const Record& record : kept) {
        if (record.stage == "scope" && !job.settings.is_return()) scope.left_drained = record.data.left_drained;
    }
}

void name_run(Job& job) { job.state.run = name_of_new_run(); }

Call canary_note(const Canaries& awaited) {
    const std::vector<Record> note{{"", "prepare", "", RecordStatus::ok, "", {.awaited_canaries = awaited}}};
    return replace_records("canaries", note);
}

std::vector<Call> store_on_host(Job& job, ClusterHost& host) {
    std::vector<Call> calls;
    if (job.settings.check_mode || !host.was_read() || host.is_unreachable) return calls;
    std::vector<Record> records;
    for (const auto& [stage, record] : host.records) {
        if (stage != kReturnStage) records.push_back(record);
    }
    // The nightly check's records stay in memory, so that those of the last bring-up are kept. A host that comes back
    // from its repair without a port must go on remembering that it had one.
    const bool keeps_old = job.settings.is_nightly() || job.cluster.is(host.name, Standing::reference) ||
                           (job.settings.is_return() && !host.has_infiniband());
    const auto is_own = [&](const Record& record) { return job.settings.runs(record.stage); };
    if (!keeps_old && std::ranges::any_of(records, is_own))
        calls.push_back({"ib_record", {{"records", as_json(records)}, {"replace", true}, {"read", false}}});

    const auto names_of_canaries = [](const Canaries& canaries) {
        Strings names;
        for (const auto& entry : canaries) names.push_back(entry.first);
        return names;
    };
    if (names_of_canaries(host.awaited) != names_of_canaries(host.noted)) calls.push_back(canary_note(host.awaited));
    if (has_returned(host)) calls.push_back(remove_upgrade_note());
    if (host.has_drain_note && host.drain != Drain::left_earlier) {
        // Without resume tasks it is the user who resumes hosts, and we would never learn of it.
        const bool is_last_job = !job.settings.in_workflow || job.settings.playbook == "report";
        const bool is_users = is_last_job && !host.variables.is_on("infiniband_resume_tasks");
        calls.push_back(drain_note(job, host, is_users ? Drain::none : host.drain));
    }
    return calls;
}

std::vector<Record> all_records(Job& job) {
    std::vector<Record> records;
    auto holders = job.cluster.in_run();
    holders.push_back(&job.cluster.fabric());
    for (const ClusterHost* holder : holders) {
        for (const auto& entry : holder->records) records.push_back(entry.second);
    }
    return records;
}

void store_on_manager(Job& job, std::vector<Record> records) {
    if (!job.state.uses_manager || job.settings.check_mode || job.settings.may_be_sliced() || job.settings.is_return())
        return;
    std::erase_if(records, [&](const Record& record) {
        if (job.settings.is_nightly()) return record.stage != "health";
        return record.stage == "scope" && !job.settings.starts_a_run() && !job.settings.writes_a_report();
    });
    if (auto fabrics = fabrics_record(job)) records.push_back(std::move(*fabrics));
    const std::string run = job.settings.is_nightly() ? "" : job.state.run;
    for (Record& record : records) record.run = run;
    const ModuleResult stored = job.on_manager(
        {"ib_record",
         {{"scope", scope_on_manager(job)}, {"run", run}, {"records", as_json(records)}, {"read", false}}});
    if (stored.failed()) job.warn("The manager host has not kept the run's records. " + stored.message());
}

}  // namespace ibkit::bringup
