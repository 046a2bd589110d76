#include "exports/report_folder.h"

#include "exports/formats.h"
#include "fabric/task/plan_fitting.h"
#include "fabric/task/steps.h"
#include "report/report_task.h"
#include "system/error.h"
#include "system/host_range.h"

namespace ibkit::exports {
namespace {

void add_known_hosts(Cluster& cluster, const std::vector<Json>& host_ports, const std::vector<Claims>& claims) {
    std::map<std::string, std::pair<std::string, std::vector<fabric::KnownPort>>> hosts;  // with their own names
    for (const auto& name : cluster.inventory) hosts[name].first = name;
    for (const auto& item : parse_options<IbFabricOptions>(Json{{"host_ports", host_ports}}).host_ports) {
        auto& [hostname, ports] = hosts[item.host];
        hostname = item.hostname.value_or(item.host);
        for (const auto& port : item.ports)
            ports.push_back(
                {port.device, "", static_cast<uint8_t>(port.port), fabric::parse_guid(port.guid.value_or(""))});
    }
    for (const Claims& claim : claims) {
        if (!hosts.contains(claim.host) || !hosts[claim.host].second.empty()) continue;
        for (const auto& guid : claim.port_guids)
            hosts[claim.host].second.push_back({"", "", 1, fabric::parse_guid(guid)});
    }
    for (auto& [name, host] : hosts) cluster.known.add({name, std::move(host.second)}, host.first);
}

// The snapshot has the fabric, and the plan is fitted to it as the scan did.
void add_fabric(const Host& host, Cluster& cluster, int number, const Json& files) {
    fabric::Inputs inputs(host, parse_options<IbFabricOptions>(files));
    fabric::NamedFabric found(std::move(inputs.source).value_or(fabric::Topology()), inputs.name_map);
    fabric::fit_plan(inputs, found, true);
    Json parts;
    fabric::narrow_plan(parts, found, inputs);
    std::optional<fabric::Matching> matching;
    if (inputs.plan) matching.emplace(*inputs.plan, found);
    cluster.fabrics.emplace_back(number, found.topology, inputs.name_map, matching ? &*matching : nullptr);
}

bool has_check(const report::Report& report, const Strings& checks) {
    return std::ranges::any_of(report.findings, [&](const auto& fault) { return has_item(checks, fault.check); });
}

Scan extent_of_scan(const report::Report& report) {
    const bool has_fabric_error = report.verdict_on(Area::fabric) == "fail";
    if (has_check(report, {"input_refused", "fabric_not_scanned", "scan_unfinished", "ports_unreached"}))
        return Scan::incomplete;
    if (report.scans.empty()) return has_fabric_error ? Scan::incomplete : Scan::not_asked_for;
    return Scan::whole;
}

void add_fabrics(Task& task, Cluster& cluster, const report::Report& report, const IbReportOptions& options,
                 const IbReportOptions::Exports& settings) {
    Json files{{"host_ports", settings.host_ports}};
    if (options.node_name_map) files["node_name_map"] = *options.node_name_map;
    if (settings.expected) files["expected"] = *settings.expected;
    for (const report::ScanSummary& scan : report.scans) {
        // Only a snapshot that is of this run's scan has given its details.
        if (!options.snapshot || !report.details.contains(scan.fabric)) continue;
        files["source"] = report::snapshot_of_fabric(*options.snapshot, scan.fabric);
        try {
            add_fabric(task.host, cluster, scan.fabric, files);
        } catch (const Error& error) {
            task.warn(cat(report.label_of(scan.fabric), "The fabric is not exported. ", error.what()));
        }
    }
}

Cluster cluster_of(Task& task, const report::Report& report, const IbReportOptions& options,
                   const IbReportOptions::Exports& settings, const std::vector<Claims>& claims) {
    Cluster cluster{options.cluster_name.value_or(""), options.flow, extent_of_scan(report)};
    cluster.inventory = report.hosts;
    cluster.spared = settings.maintenance;
    cluster.inventory.insert(cluster.inventory.end(), cluster.spared.begin(), cluster.spared.end());
    if (settings.slurm_nodes) cluster.slurm_nodes = expand_host_ranges(*settings.slurm_nodes);
    add_known_hosts(cluster, settings.host_ports, claims);
    add_fabrics(task, cluster, report, options, settings);
    // A report may be made long after its run.
    for (const Fabric& fabric : cluster.fabrics)
        cluster.checked_at = std::max(cluster.checked_at, fabric.found.topology.scanned_at);
    if (!cluster.checked_at)
        cluster.checked_at = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
    return cluster;
}

}  // namespace

void write_exports(Task& task, const report::Report& report, const IbReportOptions& options,
                   const IbReportOptions::Exports& settings, const std::vector<Claims>& claims) {
    Cluster cluster = cluster_of(task, report, options, settings, claims);
    const NodeNames nodes(cluster);
    const auto write = [&](const std::string& name, const Export& made) {
        for (const auto& note : made.notes) task.warn(note);
        task.host.files.replace(cat(options.dest, "/", name), made.text);
        task.result["written"].push_back(cat(options.dest, "/", name));
    };
    const auto keep = [&](const char* name) {
        if (task.host.files.exists(cat(options.dest, "/", name)))
            task.warn(
                cat(options.dest, "/", name, " is of an earlier run, since this one did not see all that it needs."));
    };
    if (cluster.scan == Scan::incomplete || has_check(report, {"nothing_checked", "more_findings"})) {
        keep("drain-hosts.tsv");
    } else {
        write("drain-hosts.tsv", render_drain_list(cluster, nodes, report));
    }
    if (report.partial) return;
    write(cat("infiniband-", cluster.flow, ".prom"), render_metrics(cluster, nodes, report));

    if (cluster.scan != Scan::whole || cluster.fabrics.size() < report.scans.size() ||
        has_check(report, {"fabric_gone", "ports_cut_off"}))
        return keep("topology.conf");
    if (const Export topology = render_slurm_topology(cluster, nodes); topology.text.empty()) {
        keep("topology.conf");
    } else {
        write("topology.conf", topology);
    }
    for (const Fabric& fabric : cluster.fabrics) {
        // The scan has a finding for the devices without a name.
        write(cat("netbox-cables", fabric.number > 1 ? cat("-", fabric.number) : "", ".csv"),
              {render_netbox_cables(fabric, cluster.known).text});
    }
}

}  // namespace ibkit::exports
