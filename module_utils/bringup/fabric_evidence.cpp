#include "bringup/fabric_evidence.h"

#include "bringup/fabrics.h"
#include "bringup/host_index.h"
#include "bringup/scan.h"
#include "bringup/stages/clusterkit.h"
#include "report/from_snapshot.h"
#include "system/error.h"
#include "system/files.h"

namespace ibkit::bringup {
namespace {

std::set<std::string> hosts_at(const Finding& finding, const HostIndex& index) {
    std::set<std::string> hosts = index.find(finding.location.host);
    for (const FabricEnd& end : finding.location.ends) {
        hosts.merge(index.find_label(end.node));
        for (const FabricEnd& waiting : end.belongs) hosts.merge(index.find_label(waiting.node));
    }
    return hosts;
}

std::set<std::string> blamed_by(const Findings& findings, const HostIndex& index) {
    std::set<std::string> blamed;
    for (const Finding& finding : findings) {
        if (finding.severity == Severity::error) blamed.merge(hosts_at(finding, index));
    }
    return blamed;
}

std::set<std::string> blamed_in(const Record& record, const HostIndex& index) {
    std::set<std::string> blamed = blamed_by(record.data.findings, index);
    for (const VersionRow& row : record.data.versions) {
        for (const auto& host : row.status == VersionStatus::failed ? row.cuts : Strings())
            blamed.merge(index.find_label(host));
    }
    for (const MeasuredPort& port : record.data.ports) {
        if (port.status != MeasuredStatus::good) blamed.insert(port.port.host);
    }
    // ClusterKit's findings do not all have a host, and it has no verdict on a port.
    for (const MeasuredPair& pair : record.data.pairs) {
        if (record.stage != "clusterkit" || pair.ok) continue;
        for (const HostPort* end : {&pair.server, &pair.client}) blamed.merge(index.find(end->host));
    }
    return blamed;
}

bool lacks_ends(const Finding& finding) { return finding.is_cut() && finding.location.host.empty(); }
bool hides_hosts(const Finding& finding) { return finding.severity == Severity::error && lacks_ends(finding); }

// Or one leaf's wrong cables would keep the whole cluster drained.
void complete_from_snapshot(Job& job, RecordData& scan, int fabric) {
    if (scan.written.empty() ||
        std::ranges::none_of(scan.findings, job.settings.is_return() ? lacks_ends : hides_hosts))
        return;
    const std::string folder = controllers_folder(job, fabric);
    if (!job.state.has_scanned) download(job, job.state.manager, {scan.written[0]}, folder);
    try {
        if (const auto snapshot = Files().read(cat(folder, "/", ibkit::name_of(scan.written[0]))))
            report::complete_findings(scan.findings, *snapshot);
    } catch (const Error& error) {
        job.warn(cat("The scan's snapshot cannot tell which hosts to resume. ", error.what()));
    }
}

Record with_all_cables(Job& job, Record scan) {
    complete_from_snapshot(job, scan.data, 1);
    for (FabricScan& one : scan.scans) complete_from_snapshot(job, one.data, one.fabric);
    return scan;
}

// Whether the list was cut short among the errors, or an error among the hosts that it is about.
bool lacks_errors(const RecordData& data) {
    if (std::ranges::any_of(data.findings, hides_hosts)) return true;
    if (data.finding_count <= data.findings.size() || data.findings.empty()) return false;
    const auto counts = data.details.find("counts");
    if (counts == data.details.end()) return data.findings.back().severity == Severity::error;
    return counts->second.value("error", 0) > std::ranges::count(data.findings, Severity::error, &Finding::severity);
}

// Of a survey of several fabrics: also the hosts with a port that no scan reached, or on a fabric that clears nobody.
std::set<std::string> blamed_by_fabric(const Record& record, const HostIndex& index) {
    std::set<std::string> blamed;
    Strings ports = record.data.port_guids;
    for (const FabricScan& scan : record.scans) {
        blamed.merge(blamed_by(scan.data.findings, index));
        if (lacks_errors(scan.data) || (scan.data.managers_known && !scan.data.master))
            ports.insert(ports.end(), scan.data.port_guids.begin(), scan.data.port_guids.end());
    }
    for (const auto& guid : ports) blamed.merge(index.find(guid));
    return blamed;
}

bool leaves_blame_open(const Record* clusterkit, const HostIndex& index) {
    if (clusterkit == nullptr) return true;
    const RecordData& data = clusterkit->data;
    return (!clusterkit->ok() && data.disturbed) || lacks_errors(data) ||
           (has_error(data.findings) && blamed_in(*clusterkit, index).empty());
}

// These may only warn in a bring-up. At a host that was just repaired, they say that the repair is not done.
const Strings kFaultsOfARepair{"rail_crossed", "cards_missing", "counter_growth", "link_marginal"};
// The scan before the load counts these from before the repair.
const Strings kChecksOfGrowth{"counter_growth", "link_marginal", "link_flapping", "cable_errors"};
const Strings kFaultsOfAllPorts{"scan_unfinished", "no_master"};

// `present` are the hosts of the run that are on the scan's fabric.
void add_own_faults(OwnFaults& own, const Job& job, const RecordData& scan, const std::set<std::string>& present,
                    const HostIndex& index) {
    if (lacks_errors(scan)) own.unjudged.insert(present.begin(), present.end());
    for (Finding finding : scan.findings) {
        if (job.state.stage == "verify" && has_item(kChecksOfGrowth, finding.check)) continue;
        auto hosts = has_item(kFaultsOfAllPorts, finding.check) ? present : hosts_at(finding, index);
        std::erase_if(hosts, [&](const std::string& name) { return !job.cluster.is(name, Standing::in_run); });
        if (hosts.empty()) continue;
        if (has_item(kFaultsOfARepair, finding.check)) finding.severity = Severity::error;
        if (finding.severity == Severity::error) own.blamed.merge(hosts);
        own.findings.push_back(std::move(finding));
    }
}

}  // namespace

OwnFaults faults_at_own_cables(Job& job) {
    OwnFaults own;
    if (!job.variables().is_on("infiniband_scan_fabric")) return own;
    const Strings names = job.cluster.names(Standing::in_run);
    const std::set<std::string> all(names.begin(), names.end());
    const Record* last = nullptr;
    for (const char* stage : {"master", "discover", "health"}) {
        if (const Record* scan = job.cluster.fabric().find(stage)) last = scan;
    }
    if (last == nullptr) return {.unjudged = all};
    if (!last->ok()) return {.blamed = all};

    const HostIndex index(job.cluster);
    const Record record = with_all_cables(job, *last);
    add_own_faults(own, job, record.data, all, index);
    for (const auto& guid : record.data.port_guids) own.blamed.merge(index.find(guid));  // no scan reached it
    for (const FabricScan& scan : record.scans) {
        std::set<std::string> present;
        for (const auto& guid : scan.data.port_guids) present.merge(index.find(guid));
        // A scan that did not finish has not seen all that are on its fabric.
        const bool is_whole = std::ranges::count(scan.data.findings, "scan_unfinished", &Finding::check) == 0;
        add_own_faults(own, job, scan.data, is_whole ? present : all, index);
    }
    return own;
}

FabricEvidence::FabricEvidence(Job& job, const Strings& stages) : needs_measuring_(has_item(stages, "verify")) {
    const ClusterHost& fabric = job.cluster.fabric();
    const bool has_health = fabric.find("health") != nullptr;
    clears_nobody_ = !has_health && has_item(stages, "health") && job.variables().is_on("infiniband_scan_fabric");
    const bool runs_clusterkit = has_item(stages, "clusterkit");
    // A batch of reboots must not cost as much as all hosts.
    if (!runs_clusterkit && fabric.records.size() == fabric.records.count("scope")) return;

    const HostIndex index(job.cluster);
    for (const auto& [stage, stored] : fabric.records) {
        // The last scan has all that the earlier ones found and that still holds.
        if (stage == "master" || (stage == "discover" && has_health)) continue;
        const auto scan = is_scan(stored) ? std::optional(with_all_cables(job, stored)) : std::nullopt;
        const Record& record = scan ? *scan : stored;
        blamed_.merge(blamed_in(record, index));
        const bool judges_fabric = is_scan(record) || stage == "soak";
        if (judges_fabric) blamed_.merge(blamed_by_fabric(record, index));
        for (const MeasuredPort& port : record.data.ports) measured_.insert(port.port.host);
        clears_nobody_ |=
            judges_fabric ? !record.ok() || lacks_errors(record.data) : record.data.stopped && record.data.disturbed;
    }
    if (runs_clusterkit && leaves_blame_open(fabric.find("clusterkit"), index)) {
        for (const auto& host : hosts_loaded_by_clusterkit(job)) blamed_.insert(host);
    }
}

}  // namespace ibkit::bringup
