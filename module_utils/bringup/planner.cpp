#include "bringup/planner.h"

#include "bringup/disruption.h"
#include "bringup/stage.h"
#include "system/error.h"

namespace ibkit::bringup {

#define IBKIT_STAGE(name) Stage name##_stage();
#include "bringup/stage_list.inc"
#undef IBKIT_STAGE

const std::vector<Stage>& all_stages() {
#define IBKIT_STAGE(name) name##_stage(),
    static const std::vector<Stage> stages{
#include "bringup/stage_list.inc"
    };
#undef IBKIT_STAGE
    return stages;
}

namespace {

const Stage* find_stage(const std::string& name) {
    const auto found = std::ranges::find(all_stages(), name, &Stage::name);
    return found == all_stages().end() ? nullptr : &*found;
}

const Stage* stage_of_step(const std::string& step) { return find_stage(step.substr(0, step.find('.'))); }

Step find_step(const std::string& name) {
    const Stage* stage = stage_of_step(name);
    for (const auto& steps : {stage != nullptr ? stage->steps : starting_steps(), finishing_steps()}) {
        const auto found = std::ranges::find(steps, name, [](const Step& step) { return std::string(step.name); });
        if (found != steps.end()) return *found;
    }
    throw Error("The planner has no step '", name, "'.");
}

void take_replies(Job& job, const Mailbox& mailbox) {
    for (const auto& name : std::exchange(job.state.ordered, {})) {
        Replies& replies = job.replies[name] = mailbox.take_replies(name);
        if (job.cluster.has(name) && job.cluster.member(name).is_lost && !replies.failure)
            replies.failure = ModuleResult{
                {{"connection_lost", true},
                 {"msg", "Ansible has dropped it, after a lost connection or a failure in an earlier play."}}};
    }
    if (job.replies.empty()) return;
    const Step step = find_step(job.state.ordering_step);
    for (const auto& [name, replies] : job.replies) {
        ClusterHost& host = job.cluster.host(name);
        take_drain_replies(host, replies);
        if (step.take != nullptr) step.take(job, host, replies);
    }
}

// The stage that keeps a host out of `stage`, if any.
const Stage* failed_before(const ClusterHost& host, const Stage& stage) {
    for (const Stage* earlier = all_stages().data(); stage.is_of_bringup && earlier != &stage; ++earlier) {
        const Record* record = host.find(earlier->name);
        if (earlier->is_of_hosts && record != nullptr && !record->ok() && record->status != RecordStatus::blocked)
            return earlier;
    }
    return nullptr;
}

void enter(Job& job, const Stage& stage) {
    job.state.stage = stage.name;
    job.state.rollout = {};
    if (!stage.is_of_hosts) return;
    for (ClusterHost* host : job.cluster.in_run()) {
        // The playbook adapters carries on with the record that the playbook prepare began.
        if (job.settings.playbook != "adapters" || !job.settings.in_workflow) host->records.erase(stage.name);
        job.record(*host);
        if (const Stage* failed = failed_before(*host, stage)) {
            job.fail(*host, cat("This host failed in the stage ", failed->name, ". Run that one again."),
                     RecordStatus::blocked);
        } else if (!host->objection.empty()) {
            job.fail(*host, host->objection, host->is_unreachable ? RecordStatus::unreachable : RecordStatus::failed);
        }
    }
}

// Whether the step is to be planned.
bool move_to_stage_of(Job& job, const std::string& step) {
    const Stage* next = stage_of_step(step);
    if (next != nullptr && next->name == job.state.stage) return true;
    if (const Stage* last = find_stage(job.state.stage); last != nullptr && last->conclude != nullptr)
        last->conclude(job);
    job.state.stage.clear();
    if (next == nullptr) return true;
    if (!job.settings.runs(next->name) || (next->needs_fabric && job.is_halted())) return false;
    enter(job, *next);
    return true;
}

void plan(Job& job, const std::string& step) {
    Play& play = job.state.play;
    play = {};
    const bool ends_job = step == "report" || step == "verdict";
    if (!ends_job && !(job.state.refusal.empty() && move_to_stage_of(job, step))) return;
    play.step = job.state.ordering_step = step;
    find_step(step).plan(job);
    if (play.hosts.empty()) play.hosts = job.state.ordered;
}

}  // namespace

Json take_step(const Mailbox& mailbox, Caller& caller, const StepRequest& request) {
    if (request.step == "spelling") {  // for the role infiniband, which is no job
        refuse_misspelt_variables(caller.on_controller({"declarations"}).json,
                                  caller.on_controller({"variable_names"}).texts("names"));
        return Json::object();
    }
    if (request.step == "start") mailbox.clear();
    Job job(mailbox, caller);
    if (request.step == "start") job.settings.playbook = request.playbook;
    job.batch = request.batch;
    for (const auto& name : request.lost) {
        if (job.cluster.has(name)) job.cluster.member(name).is_lost = true;
    }
    take_replies(job, mailbox);
    if (request.step != "record") plan(job, request.step);
    job.result["refused"] = !job.state.refusal.empty();
    job.save();
    return std::move(job.result);
}

}  // namespace ibkit::bringup
