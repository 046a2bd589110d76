#include "bringup/disruption.h"

#include "bringup/fabric_evidence.h"
#include "bringup/run_records.h"
#include "bringup/stage.h"
#include "bringup/stages/soak.h"
#include "report/wording.h"
#include "system/error.h"

namespace ibkit::bringup {
namespace {

// In a note, these stand for what is no stage of its own.
constexpr const char* kAsReference = "reference";
constexpr const char* kForSoak = "soak";

// In a workflow, those of all its jobs.
Strings stages_of_run(Job& job) {
    const Record* scope = job.cluster.fabric().find("scope");
    Strings stages;
    for (const Stage& stage : all_stages()) {
        const bool is_skipped = scope != nullptr && has_item(scope->data.skipped_stages, stage.name);
        if (!is_skipped && ((job.settings.in_workflow && stage.is_of_bringup) || job.settings.runs(stage.name)))
            stages.push_back(stage.name);
    }
    if (has_item(stages, "verify") && (soak_minutes(job) > 0 || job.cluster.fabric().find("soak") != nullptr))
        stages.emplace_back(kForSoak);
    return stages;
}

// A host that an earlier run left drained must also pass the stages of that run, such as the measurements that blamed
// it.
bool passed_its_stages(const ClusterHost& host, const Strings& stages) {
    const auto has_passed = [&](const Stage& stage) {
        if (!has_item(stages, stage.name)) return !has_item(host.drained_for, stage.name);
        const Record* record = host.find(stage.name);
        return record == nullptr ? !stage.is_of_hosts : record->ok() && !has_error(record->data.findings);
    };
    return host.objection.empty() && std::ranges::all_of(all_stages(), has_passed);
}

}  // namespace

bool is_ours(Drain drain) { return drain != Drain::none && drain != Drain::found_drained; }

Clearance may_disturb(Job& job, const ClusterHost& host) {
    const bool is_meant = job.cluster.is(host.name, Standing::in_run) || has_item(job.state.references, host.name);
    if (!is_meant || host.variables.values.empty()) return Clearance::never;
    if (job.settings.check_mode || !host.variables.is_on("infiniband_drain_tasks")) return Clearance::go;
    if (host.drain == Drain::drained || host.drain == Drain::found_drained) return Clearance::go;
    const bool cannot_be_drained = host.drain == Drain::attempted || job.cluster.member(host.name).is_lost;
    return cannot_be_drained ? Clearance::never : Clearance::drain_first;
}

std::string objection_to_reboot(const ClusterHost& host) {
    const Strings jobs = ModuleResult{host.facts}.texts("rdma_jobs");
    if (jobs.empty() || host.variables.is_on("infiniband_drain_tasks") ||
        host.variables.is_on("infiniband_allow_undrained"))
        return "";
    return cat("Jobs use RDMA on this host (", some_of(jobs, 5), "). Set infiniband_drain_tasks, run again when the ",
               "jobs have ended, or set infiniband_allow_undrained: true to reboot the host whatever runs on it.");
}

Call read_drain_note() { return {"ib_record drain", {{"scope", "drain"}}}; }

Call drain_note(Job& job, const ClusterHost& host, Drain drain) {
    Strings stages = job.cluster.is(host.name, Standing::reference) ? Strings{kAsReference} : stages_of_run(job);
    for (const auto& stage : host.drained_for) add_once(stages, stage);
    std::vector<Record> note;
    for (const auto& stage : is_ours(drain) ? stages : Strings())
        note.push_back({job.state.run, stage, host.name,
                        drain == Drain::drained ? RecordStatus::ok : RecordStatus::failed, job.settings.process});
    return replace_records("drain", note);
}

void refuse_if_still_held(Job& job, const ClusterHost& host) {
    if (job.settings.check_mode || host.drained_by.empty() || host.drained_by == job.settings.process) return;
    if (job.caller.on_controller({"is_running", {{"process", host.drained_by}}}).is("running")) {
        throw Error("Another run keeps ", host.name, " drained, and has not ended (", host.drained_by,
                    "). Wait for that run, or end it.");
    }
}

void add_drain(Job& job, const ClusterHost& host, Order& order) {
    if (may_disturb(job, host) != Clearance::drain_first) return;
    order["drain"] = {{drain_note(job, host, Drain::attempted)}};
    order["drained"] = {};
    order["found_drained"] = {{drain_note(job, host, Drain::found_drained)}};
}

void order_drains(Job& job, const std::vector<ClusterHost*>& hosts) {
    for (const ClusterHost* host : hosts) {
        Order order;
        add_drain(job, *host, order);
        if (!order.empty()) job.order(host->name, order);
    }
    add_idle_host(job);
}

void take_drain_replies(ClusterHost& host, const Replies& replies) {
    if (!replies.has("drain") || replies["drain"]["ib_record drain"].failed()) return;
    host.has_drain_note = true;
    host.drain = replies.has("drained")         ? Drain::drained
                 : replies.has("found_drained") ? Drain::found_drained
                                                : Drain::attempted;
}

void fail_unless_drained(Job& job, ClusterHost& host, const Replies& replies) {
    if (may_disturb(job, host) == Clearance::go) return;
    const ModuleResult failure = replies.failure.value_or(ModuleResult());
    job.fail(host, {{{"connection_lost", failure.connection_lost()},
                     {"msg", "It could not be drained: " + failure.message()}}});
}

void order_resumes(Job& job, const Strings& hosts) {
    if (job.settings.check_mode || (job.settings.report_follows() && job.is_halted())) return;
    const Strings stages = stages_of_run(job);
    const FabricEvidence evidence(job, stages);
    Strings unsoaked;
    for (const auto& name : hosts) {
        const ClusterHost& host = job.cluster.host(name);
        if (host.drain != Drain::drained || may_disturb(job, host) != Clearance::go) continue;
        if (!host.variables.is_on("infiniband_resume_tasks") || !passed_its_stages(host, stages)) continue;
        if (!evidence.clears(name)) continue;
        if (has_item(host.drained_for, kForSoak) && !has_item(stages, kForSoak)) {
            unsoaked.push_back(name);
        } else {
            order_resume(job, host);
        }
    }
    if (!unsoaked.empty())
        job.warn(cat("A run with a soak left ", report::fold_names(unsoaked), " drained, and this one has none. Set ",
                     "infiniband_soak_minutes, or use the playbook return_to_service."));
}

void order_resume(Job& job, const ClusterHost& host, Order order) {
    order["resume"] = {{drain_note(job, host, Drain::none)}, {"infiniband_resumed"}};
    job.order(host.name, order);
}

std::optional<bool> says_resumed(const Replies& replies) {
    const Variables said{ModuleResult{replies.variables}["values"]};
    return said.values.contains("infiniband_resumed") ? std::optional(said.is_on("infiniband_resumed")) : std::nullopt;
}

void take_resume(Job& job, ClusterHost& host, const Replies& replies) {
    if (replies.has("resume")) {
        host.drain = says_resumed(replies).value_or(true) ? Drain::none : Drain::found_drained;
        if (host.drain != Drain::none) job.warn(host.name + " stays out of service, for somebody else's reason.");
        host.drained_for.clear();
        host.has_drain_note = replies["resume"]["ib_record drain"].failed();
        return;
    }
    host.drain = Drain::attempted;  // so that it is not tried twice
    host.records["resume"] = {host.run, "resume", host.name, RecordStatus::failed,
                              "It could not be resumed: " + replies.failure.value_or(ModuleResult()).message()};
    job.warn(cat(host.name, ": ", host.records["resume"].message));
}

Strings left_drained(Job& job) {
    Strings names;
    for (const ClusterHost* host : job.cluster.in_run()) {
        if (job.settings.is_return() ? host->drain != Drain::none : is_ours(host->drain)) names.push_back(host->name);
    }
    for (const auto& name : job.cluster.names(Standing::reference)) {
        if (is_ours(job.cluster.host(name).drain)) names.push_back(name);
    }
    return names;
}

bool is_drained_only_as_reference(const ClusterHost& host) {
    return std::ranges::all_of(host.drained_for, [](const std::string& stage) { return stage == kAsReference; });
}

void add_idle_host(Job& job) {
    Strings& hosts = job.state.play.hosts;
    if (hosts.empty()) hosts = job.state.ordered;
    const std::set<std::string> busy(hosts.begin(), hosts.end());
    const auto idle = std::ranges::find_if(job.cluster.members(), [&](const Cluster::Member& member) {
        return member.standing != Standing::outside_limit && !member.is_lost && !busy.contains(member.name);
    });
    if (!hosts.empty() && idle != job.cluster.members().end()) hosts.push_back(idle->name);
}

}  // namespace ibkit::bringup
