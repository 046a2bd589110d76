#include "bringup/returns.h"

#include "bringup/disruption.h"
#include "bringup/fabric_evidence.h"
#include "bringup/references.h"
#include "report/wording.h"

namespace ibkit::bringup {
namespace {

// A port without a link may be unused. It is not if the references use theirs.
Findings idle_ports_of(Job& job, const ClusterHost& host) {
    Findings idle;
    if (host.variables.is_on("infiniband_perftest_devices") || host.variables.is_on("infiniband_expected_ports"))
        return idle;
    for (const PortFacts& port : host.ports()) {
        const auto uses_it = [&](const std::string& name) {
            return std::ranges::any_of(job.cluster.host(name).linked_ports(), [&](const auto& other) {
                return other.device == port.place.device && other.port == port.place.port;
            });
        };
        if (!port.is_cluster_port || port.state == "active") continue;
        if (!port.has_link() && !std::ranges::all_of(job.state.references, uses_it)) continue;
        const HostPort place{host.name, port.place.device, port.place.port};
        idle.push_back(
            {"not_measured",
             Severity::error,
             cat(trim(HostPort{"", place.device, place.port}.text()), " was not measured, since it is ", port.state,
                 ". Check its cable. If it is unused, name the other ports in ", "infiniband_expected_ports."),
             {place}});
    }
    return idle;
}

// A reboot that is still owed would change what was checked, and under jobs.
bool has_failed_by_itself(const Job& job, const ClusterHost& host) {
    const auto is_bad = [](const auto& entry) { return !entry.second.ok() || has_error(entry.second.data.findings); };
    return !host.objection.empty() || (!host.reboot_reasons.empty() && !job.settings.check_mode) ||
           std::ranges::any_of(host.records, is_bad);
}

bool has_changes_to_come(const ClusterHost* host) {
    return std::ranges::any_of(host->records, [](const auto& entry) { return !entry.second.data.changes.empty(); });
}

// Whether each of its ports that the measurements had did well; nothing if they had none.
std::optional<bool> did_well(const Record* measured, const std::string& host) {
    if (measured == nullptr) return std::nullopt;
    if (!measured->ok()) return false;
    std::optional<bool> well;
    for (const MeasuredPort& port : measured->data.ports) {
        if (port.port.host == host) well = well.value_or(true) && port.status == MeasuredStatus::good;
    }
    const auto blames_it = [&](const Finding& one) {
        return one.severity == Severity::error && one.location.host == host;
    };
    return std::ranges::any_of(measured->data.findings, blames_it) ? false : well;
}

// Whether it has passed, as far as this job can tell. Adds to its record what no other stage tells.
bool judge_return(Job& job, ClusterHost& host, const OwnFaults& cables) {
    const bool has_failed = has_failed_by_itself(job, host) || cables.blamed.contains(host.name);
    Findings& findings = host.records.at(kReturnStage).data.findings;
    const auto hold = [&](const char* check, const std::string& message) {
        findings.push_back({check, Severity::error, message});
        return false;
    };
    if (const Strings& skipped = job.settings.skipped_stages; !skipped.empty())
        return hold("stage_missing",
                    cat("It has not passed, since tags leave out ", join(skipped), ". Run without tags."));
    if (has_failed) return false;
    findings = idle_ports_of(job, host);
    if (!findings.empty()) return false;
    if (cables.unjudged.contains(host.name))
        return hold("more_findings",
                    "Its cables were not judged, since its fabric has too many errors. Mend those first.");
    if (job.settings.check_mode) return true;
    const auto well = did_well(job.cluster.fabric().find("performance"), host.name);
    return well ? *well : hold("not_measured", "It was not measured. Run return_to_service again.");
}

// What went wrong at a reference is not the fault of the hosts that return.
void warn_of_failed_references(Job& job) {
    for (const auto& name : job.state.references) {
        for (const auto& [stage, record] : job.cluster.host(name).records) {
            if (record.ok() || stage != "verify") continue;
            job.cluster.fabric()
                .records.at("references")
                .data.findings.push_back({"stage_failed",
                                          Severity::warning,
                                          cat("The reference ", name, " failed: ", record.message),
                                          {{name}}});
        }
    }
}

}  // namespace

std::vector<ClusterHost*> hosts_to_measure_for_return(Job& job) {
    const OwnFaults cables = faults_at_own_cables(job);
    std::vector<ClusterHost*> hosts;
    for (ClusterHost* host : job.hosts_in_stage()) {
        if (!has_failed_by_itself(job, *host) && !cables.blamed.contains(host->name) &&
            idle_ports_of(job, *host).empty())
            hosts.push_back(host);
    }
    if (hosts.empty()) {
        job.new_fabric_record("performance");
        return {};
    }
    auto references = references_for(job, hosts);
    const bool shares_a_fabric = !references.empty();
    std::erase_if(references, [&](ClusterHost* one) {
        return !job.record(*one).ok() || may_disturb(job, *one) == Clearance::never;
    });
    if (references.empty()) {
        Record& record = job.new_fabric_record("performance");
        record.status = RecordStatus::failed;
        record.message = shares_a_fabric ? "No reference could be drained. Run it again, or name others."
                                         : "No reference is on a fabric of these hosts. Check their cables, or name "
                                           "others in infiniband_reference_hosts.";
        return {};
    }
    hosts.insert(hosts.end(), references.begin(), references.end());
    return hosts;
}

void order_returns(Job& job) {
    const OwnFaults cables = faults_at_own_cables(job);
    job.new_fabric_record("own_faults").data.findings = cables.findings;
    warn_of_failed_references(job);
    const auto hosts = job.cluster.in_run();
    const bool cannot_tell = job.settings.check_mode && std::ranges::any_of(hosts, has_changes_to_come);
    for (ClusterHost* host : hosts) {
        std::string& outcome = (host->records[kReturnStage] = {host->run, kReturnStage, host->name}).message;
        const bool has_passed = cannot_tell ? !host->has_failed() : judge_return(job, *host, cables);
        if (has_passed) host->records[kReturnStage].data.verdict = VerdictKind::pass;
        if (!has_passed || may_disturb(job, *host) != Clearance::go) {
            outcome = job.settings.check_mode ? "A real run would not return to service" : "Not returned to service";
        } else if (job.settings.check_mode) {
            outcome = "A real run would drain, set up, measure and, on a pass, resume";
        } else if (host->variables.is_on("infiniband_resume_tasks")) {
            order_resume(job, *host, {{"any_reason", {}}});
        } else {
            outcome = "Passed, and yours to resume, since infiniband_resume_tasks is not set";
        }
    }
    for (const auto& name : job.cluster.names(Standing::reference)) {
        const ClusterHost& host = job.cluster.host(name);
        if (host.drain == Drain::drained && is_drained_only_as_reference(host) &&
            host.variables.is_on("infiniband_resume_tasks"))
            order_resume(job, host);
    }
}

bool has_returned(const ClusterHost& host) {
    const Record* record = host.find(kReturnStage);
    return record != nullptr && record->data.verdict == VerdictKind::pass;
}

void take_return(Job& job, ClusterHost& host, const Replies& replies) {
    const bool was_ours = host.drain == Drain::drained;
    take_resume(job, host, replies);
    if (!job.cluster.is(host.name, Standing::in_run)) {
        if (const Record* failure = host.find("resume"))
            job.cluster.fabric()
                .records.at("references")
                .data.findings.push_back({"stage_failed",
                                          Severity::error,
                                          cat("The reference ", host.name, ": ", failure->message),
                                          {{host.name}}});
        return;
    }
    Record& record = host.records.at(kReturnStage);
    const auto said = says_resumed(replies);
    record.message = "Passed, but not back in service";
    if (!replies.has("resume")) return;
    if (!said.value_or(true)) {
        record.data.findings.push_back({"stage_failed", Severity::error,
                                        "Its resume tasks have left it out of service. Have them lift any reason where "
                                        "infiniband_resume_any_reason is true, or resume it by hand."});
        return;
    }
    // Tasks that were written for the bring-up keep an operator's reason.
    record.message = said || was_ours
                         ? "Back in service"
                         : "Passed, but the resume tasks do not set infiniband_resumed, so see whether they "
                           "have lifted somebody else's drain";
    record.data.changes.push_back({ChangeKind::other, "run the resume tasks"});
}

Strings describe_returns(Job& job) {
    std::map<std::string, Strings> by_outcome;
    for (const ClusterHost* host : job.cluster.in_run()) {
        if (const Record* record = host->find(kReturnStage)) by_outcome[record->message].push_back(host->name);
    }
    if (!by_outcome.empty()) by_outcome["References"] = job.state.references;
    Strings lines;
    for (const auto& [outcome, names] : by_outcome)
        lines.push_back(cat(outcome, ": ", report::fold_names(names, names.size()), "."));
    return lines;
}

}  // namespace ibkit::bringup
