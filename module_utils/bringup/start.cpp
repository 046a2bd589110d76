// The steps before a job's first stage: playbooks/common/start.yml.
#include <filesystem>

#include "bringup/claims.h"
#include "bringup/disruption.h"
#include "bringup/drift.h"
#include "bringup/fabrics.h"
#include "bringup/references.h"
#include "bringup/run_records.h"
#include "bringup/scan.h"
#include "bringup/scope.h"
#include "bringup/stage.h"
#include "bringup/stages/prepare.h"
#include "bringup/stages/soak.h"
#include "report/wording.h"
#include "system/error.h"
#include "system/host_range.h"

namespace ibkit::bringup {
namespace {

// Bad input ends the job with a report of its own.
template <void (*Plan)(Job&)>
void or_refuse(Job& job) {
    try {
        Plan(job);
    } catch (const Error& error) {
        job.state.refusal = error.what();
    }
}

ModuleResult ask_controller(Job& job, const Call& call) {
    ModuleResult answer = job.caller.on_controller(call);
    if (answer.failed()) throw Error(answer.message());
    return answer;
}

// A stage about the fabric alone needs only the subnet managers' ports, once it is known who scans, and that
// there is no other fabric to find. The stage discover is there to find one, so it goes by no memory.
Strings hosts_to_visit(Job& job) {
    const JobSettings& settings = job.settings;
    const bool is_only_scan = settings.stages.size() == 1 && (settings.runs("discover") || settings.runs("health"));
    Strings names = job.cluster.names(Standing::in_run);
    const bool has_manager = is_appointed_manager(job, job.state.manager);
    // A plan may name the hosts' ports as only their facts do. The nightly check goes by those that were stored.
    const bool needs_ports = job.variables().is_on("infiniband_expected_topology") && !settings.is_nightly();
    if (!is_only_scan || !has_manager || settings.starts_a_run() || needs_ports) return names;
    if (names_own_port(job) || (settings.runs("health") && is_known_as_one_fabric(job))) {
        std::erase_if(names, [&](const std::string& name) {
            return name != job.state.manager && !has_item(settings.subnet_managers, name);
        });
    }
    return names;
}

// A job that scans only after it has changed something must not find out then that a workbook cannot be read.
void check_plan(Job& job) {
    const Json plan = plan_as_source(job);
    if (plan.is_null()) return;
    const auto runs = [&](const char* stage) { return job.settings.runs(stage); };
    if (job.settings.starts_a_run()) {
        // A dry run may end before any scan, and its user should see how the columns were understood.
        for (const auto& sentence : ask_controller(job, {"ib_fabric", plan}).texts("read_as")) {
            if (job.settings.check_mode) job.state.plan_read_as.push_back(replaced(sentence, "source: ", "expected: "));
        }
    } else if (std::ranges::any_of(std::array{"discover", "firmware", "verify", "health"}, runs)) {
        ask_controller(job, {"convert_plan", {{"plan", plan.at("source")}}});
    }
}

void start_job(Job& job) {
    JobSettings& settings = job.settings;
    const Json inventory = ask_controller(job, {"inventory"}).json;
    settings.check_mode = inventory.at("check_mode");
    settings.working_folder = inventory.at("working_folder");
    settings.process = inventory.at("process");
    choose_hosts(job, inventory);
    const Json declarations = ask_controller(job, {"declarations"}).json;
    job.state.run_table = VariableTable::for_the_run(declarations);
    job.state.host_table = VariableTable::for_each_host(declarations);
    // A refusal needs these, whatever is wrong with the other variables.
    settings.in_workflow = job.variable_of("", "infiniband_stage_in_bringup") == true && settings.playbook != "bringup";
    if (settings.starts_a_run() || settings.is_nightly()) name_run(job);
    choose_manager(job);
    settings.report_folder = job.local_path(plain_text(job.variable_of("", "infiniband_report_dir")));
    if (settings.is_partial) settings.report_folder += settings.is_return() ? "/return_to_service" : "/partial";

    const ModuleResult set = ask_controller(job, {"variable_names", {{"hosts", inventory.at("cluster")}}});
    refuse_misspelt_variables(declarations, set.texts("names"));
    if (job.variables().is_on("infiniband_slurm_nodes"))
        expand_host_ranges(job.variables().text("infiniband_slurm_nodes"));  // refuses a broken range
    settings.leaves_adapters = job.variables().is_on("infiniband_stage_leave_adapters");
    choose_stages(job, inventory.at("tags"));
    const Handed handed = read_handed(job);
    refuse_part_of_cluster(job, handed.inventory_size);
    fail_limit(job.variables()["pass_fail_criteria"], "");
    check_soak_input(job);

    Json maintenance = set["maintenance"];
    maintenance.push_back(job.variables()["infiniband_maintenance"]);
    maintenance.push_back(handed.maintenance);
    for (const char* name : {"infiniband_fabric_options", "infiniband_rollout_options"}) {
        if (job.variables()[name].contains("maintenance")) maintenance.push_back(job.variables()[name]["maintenance"]);
    }
    take_maintenance(job, maintenance, inventory.at("groups"));
    name_references(job, inventory.at("groups"));
    choose_manager(job);
    check_plan(job);

    Visit read{read_host_records(), job.state.host_table.names()};
    read.calls.push_back({"ib_facts", {{"counters", false}}, false, {{"exclude", "infiniband_exclude_devices"}}});
    for (const auto& name : hosts_to_visit(job)) job.order(name, {{"read", read}});
}

void check_host_variables(const Variables& variables) {
    if (!variables["infiniband_host_batch_size"].is_null() && variables.number("infiniband_host_batch_size") < 1) {
        throw Error("infiniband_host_batch_size is '", variables.text("infiniband_host_batch_size"),
                    "', but must be a number of hosts, from 1 up.");
    }
    if (variables.number("infiniband_throttle_reboot") < 0)
        throw Error("infiniband_throttle_reboot is below 0. Give a number of hosts, or 0 for all.");
    for (const char* name : {"infiniband_drain_tasks", "infiniband_resume_tasks"}) {
        const std::string path = variables.text(name);
        if (path.starts_with('/') && !std::filesystem::is_regular_file(path))
            throw Error(name, " is ", path, ", but the controller has no such file. Correct the path.");
    }
}

void take_first_read(Job& job, ClusterHost& host, const Replies& replies) {
    const ModuleResults results = replies["read"];
    try {
        if (!replies.has("read")) {
            const ModuleResult failure = replies.failure.value_or(ModuleResult());
            host.is_unreachable = failure.connection_lost();
            throw Error(failure.message());
        }
        for (const auto& result : results.json.items()) {
            if (results[result.key()].failed()) throw Error(results[result.key()].message());
        }
        take_host_records(host, results);
        Variables variables = job.state.host_table.check(replies.variables);
        check_host_variables(variables);
        host.variables = std::move(variables);
        host.take_facts(results["ib_facts"]);
        host.reboot_reasons = host.facts.at("reboot_reasons");
    } catch (const Error& error) {
        host.objection = error.what();
    }
}

void settle_cluster(Job& job) {
    match_maintenance_with_read_hosts(job);
    leave_out_hosts_without_infiniband(job);
    choose_manager(job);
    // A slice may not see the manager host.
    const bool needs_manager = !job.settings.may_be_sliced() || compares_claims(job) ||
                               (!job.settings.in_workflow && !job.state.unplaced_maintenance.empty());
    job.state.uses_manager = needs_manager && !job.state.manager.empty();
}

Order dry_run_order(Job& job) {
    Order order;
    for (const Stage& stage : all_stages()) {
        for (const auto& label : job.settings.runs(stage.name) ? stage.dry_run : Strings()) order[label];
    }
    if (compares_claims(job) && !job.settings.is_nightly()) order.insert({{"ib_ipoib", {}}, {"ib_sriov", {}}});
    return order;
}

void join_and_try(Job& job) {
    // In a workflow the first job has done this, and a slice would miss the other slices' hosts.
    if (!job.settings.in_workflow || job.settings.starts_a_run()) find_maintenance_on_fabric(job);
    choose_references(job);
    if (job.settings.is_return()) {
        for (const ClusterHost* host : job.cluster.in_run_and_references()) refuse_if_still_held(job, *host);
    }
    join_run(job);
    Strings earlier;
    for (const ClusterHost* host : job.cluster.in_run()) {
        if (host->drain == Drain::left_earlier) earlier.push_back(host->name);
    }
    if (!earlier.empty())
        job.warn(cat("An earlier run left these hosts drained: ", report::fold_names(earlier, earlier.size()), "."));

    const Order common = dry_run_order(job);
    for (const ClusterHost* host : job.cluster.in_run()) {
        if (!host->was_read() || !host->objection.empty() || !host->wants_infiniband()) continue;
        Order order = common;
        if (job.settings.runs("prepare") || job.settings.runs("upgrade")) add_software_flags(job, *host, order);
        if (compares_with_inventory(job)) order_comparison(*host, order);
        if (job.settings.reboots_unprepared() && !host->reboot_reasons.empty())
            order.insert({{"ib_ofed", {}}, {"ib_hca_fw", {}}});
        if (!order.empty()) job.order(host->name, order);
    }
}

void take_dry_run(Job& job, ClusterHost& host, const Replies& replies) {
    const ModuleResult failure = replies.failure.value_or(ModuleResult());
    if (compares_with_inventory(job) && !failure.connection_lost()) return take_comparison(host, replies);
    host.dry_run = replies["dry_run"];
    if (replies.has("dry_run")) return;
    host.is_unreachable = failure.connection_lost();
    host.objection = failure.message();
}

}  // namespace

std::vector<Step> starting_steps() {
    return {{"start", or_refuse<start_job>, take_first_read},
            {"cluster", settle_cluster},
            {"join", or_refuse<join_and_try>, take_dry_run},
            {"outside", order_outside_reads, take_outside_read},
            {"duplicates", refuse_duplicates}};
}

}  // namespace ibkit::bringup
