// The steps after a job's last stage: playbooks/common/finish.yml.
#include "bringup/disruption.h"
#include "bringup/drained_list.h"
#include "bringup/fabrics.h"
#include "bringup/host_ports.h"
#include "bringup/returns.h"
#include "bringup/run_records.h"
#include "bringup/scan.h"
#include "bringup/scope.h"
#include "bringup/stage.h"
#include "bringup/stage_summary.h"
#include "bringup/stages/firmware_steps.h"
#include "report/wording.h"
#include "system/error.h"
#include "system/files.h"

namespace ibkit::bringup {
namespace {

void resume_hosts(Job& job) {
    if (job.settings.in_workflow && job.settings.playbook != "report") return;
    job.settings.is_return() ? order_returns(job) : order_resumes(job, job.cluster.names(Standing::in_run));
    add_idle_host(job);
}

void take_resumed(Job& job, ClusterHost& host, const Replies& replies) {
    (job.settings.is_return() ? take_return : take_resume)(job, host, replies);
}

void store_on_hosts(Job& job) {
    for (ClusterHost* host : job.cluster.in_run_and_references()) {
        const auto calls = store_on_host(job, *host);
        if (!calls.empty() && !job.cluster.member(host->name).is_lost) job.order(host->name, {{"store", {calls}}});
    }
}

// The stages that the report must find a record of, besides those that every run of its kind has.
Strings further_stages(Job& job) {
    Strings stages;
    if (job.settings.is_nightly()) {
        std::ranges::remove_copy(job.settings.stages, std::back_inserter(stages), "health");
        return stages;
    }
    if (job.settings.is_return()) return stages;
    if (!asked_firmware_steps(job.variables()).empty()) stages.emplace_back("firmware");
    if (job.variables().is_on("clusterkit_hostname")) stages.emplace_back("clusterkit");
    return stages;
}

std::vector<FabricScan> last_scans(Job& job) {
    for (const char* stage : {"health", "discover"}) {
        if (const Record* scan = job.cluster.fabric().find(stage)) return scans_of(*scan);
    }
    return {};
}

Json export_options(Job& job) {
    Json options = job.variables().as_options({{"slurm_nodes", "infiniband_slurm_nodes"}});
    if (const Json plan = plan_as_source(job); !plan.is_null()) {
        // If a workbook cannot be read any more, ib_report warns of it, and the verdict stands.
        const ModuleResult text = job.caller.on_controller({"convert_plan", {{"plan", plan.at("source")}}});
        options["expected"] = text.failed() ? plan.at("source") : text["path"];
    }
    options["maintenance"] = job.cluster.names(Standing::maintenance);
    if (job.state.uses_manager && !job.settings.check_mode && !last_scans(job).empty())
        options["host_ports"] = host_ports(job);
    return options;
}

Json report_options(Job& job) {
    std::string snapshot = "fabric.json";
    for (const FabricScan& scan : last_scans(job)) {
        const Strings& files = scan.data.written;
        if (!job.state.has_scanned) download(job, job.state.manager, files, controllers_folder(job, scan.fabric));
        if (scan.fabric == 1 && !files.empty()) snapshot = ibkit::name_of(files[0]);
    }
    return {{"records", as_json(all_records(job))},
            {"cluster_name", job.variables()["infiniband_cluster_name"]},
            {"exports", export_options(job)},
            {"required_stages", further_stages(job)},
            {"fabric", job.variables().is_on("infiniband_scan_fabric")},
            {"snapshot", cat(job.settings.report_folder, "/", snapshot)},
            {"node_name_map", job.local_path(job.variables().text("infiniband_node_name_map"))}};
}

// An AWX job starts with an empty disk and loses it at the end, so the manager host keeps the report between jobs.
void write_report(Job& job, Json options) {
    const JobSettings& settings = job.settings;
    const std::string flow = settings.is_nightly() || settings.is_return() ? settings.playbook : "bringup";
    const std::string folder = cat(settings.report_folder, settings.is_nightly() ? "/health" : "");
    const std::string archive =
        cat("/var/lib/ibkit/reports/", settings.is_partial && !settings.is_return() ? "partial/" : "", flow);
    const bool has_manager = job.state.uses_manager;
    if (has_manager && !Files().exists(folder + "/report.json"))
        download(job, job.state.manager, {archive + "/report.json"}, folder, true);
    options.update(
        {{"flow", flow}, {"run", job.state.run}, {"hosts", job.cluster.names(Standing::in_run)}, {"dest", folder}});
    const ModuleResult report = job.caller.on_controller({"ib_report", options});
    for (const auto& warning : report.texts("warnings")) job.warn(warning);
    job.state.summary =
        report.failed() ? Strings{"No report was written. " + report.message()} : report.texts("summary");
    const Strings returns = settings.is_return() ? describe_returns(job) : Strings();
    job.state.summary.insert(job.state.summary.end(), returns.begin(), returns.end());
    job.state.fails = report.failed() || report["verdict"] == "fail";
    Json& artifacts = job.result["artifacts"];
    artifacts.update({{"infiniband_verdict", job.state.fails ? "fail" : report["verdict"]},
                      {"infiniband_report_summary", job.state.summary},
                      {"infiniband_report_host", job.state.manager},
                      {"infiniband_report_path", ""}});

    Json files = Json::object();
    for (const auto& path : report.texts("written")) files[ibkit::name_of(path)] = path;
    if (files.empty() || !has_manager) return;
    const ModuleResult copy = job.on_manager({"upload", {{"files", files}, {"dest", archive}}});
    if (!copy.failed()) artifacts["infiniband_report_path"] = archive;
    job.state.summary.push_back(copy.failed() ? cat(job.state.manager, " has no copy of it. ", copy.message())
                                              : cat("Copy: ", job.state.manager, ":", archive));
}

Json name_of_refused_cluster(Job& job) {
    try {
        return job.variable_of("", "infiniband_cluster_name");
    } catch (const Error&) {
        return "";  // this very variable was refused
    }
}

// The last run's verdict must not pass for this one's. A stage by itself has no report to replace.
void report_refusal(Job& job) {
    const JobSettings& settings = job.settings;
    if (settings.in_workflow && !settings.starts_a_run()) job.state.run = read_handed(job).run;
    job.cluster.fabric().records.clear();
    Record& refusal = job.new_fabric_record("input");
    refusal.status = RecordStatus::failed;
    refusal.message = job.state.refusal;
    job.result["artifacts"] = hand_on(job);
    job.state.summary = {"Verdict: fail", "The input was refused, and nothing was changed: " + job.state.refusal};
    job.state.uses_manager = settings.playbook == "report" && settings.host_manager.size() == 1;
    if ((settings.starts_a_run() || settings.writes_a_report()) && !settings.report_folder.empty())
        write_report(job, {{"records", as_json(std::vector{refusal})},
                           {"cluster_name", name_of_refused_cluster(job)},
                           {"exports", Json::object()}});
    job.state.fails = true;
}

void close_job(Job& job) {
    if (!job.state.refusal.empty()) return report_refusal(job);
    update_scope_record(job);
    store_on_manager(job, all_records(job));
    list_drained_hosts(job);
    job.result["artifacts"] = hand_on(job);
    if (job.settings.writes_a_report()) return write_report(job, report_options(job));
    const StageSummary summary = summarize_stages(job);
    job.state.summary = summary.lines;
    job.state.fails = !job.settings.in_workflow &&
                      (summary.fabric_failed || (job.settings.playbook == "bringup" && !summary.failed_hosts.empty()));
}

void give_verdict(Job& job) {
    for (const auto& line : job.state.summary) job.result["summary"].push_back(report::one_safe_line(line));
    if (job.state.fails) {
        job.result.update({{"failed", true}, {"msg", "The verdict is fail. The lines above say why."}});
    } else if (!job.settings.writes_a_report() && !job.settings.in_workflow) {
        job.state.play.hosts = summarize_stages(job).failed_hosts;
    }
}

}  // namespace

std::vector<Step> finishing_steps() {
    return {{"resume", resume_hosts, take_resumed},
            {"store", store_on_hosts},
            {"report", close_job},
            {"verdict", give_verdict}};
}

}  // namespace ibkit::bringup
