// `ibkit export`
#include "command/scan.h"
#include "exports/formats.h"
#include "fabric/formats/snapshot.h"
#include "fabric/task/inputs.h"
#include "options/ib_fabric.h"
#include "report/from_snapshot.h"
#include "system/error.h"
#include "system/host_range.h"

namespace ibkit::command {
namespace {

// Whether a flag asks for a judgement, and does not only name things or files to write.
bool asks_for_judgement(const Json& options) {
    static const Strings neutral =
        words("source node_name_map host_ports m_key cable_list cable_inventory topology_file");
    const auto items = options.items();
    return std::any_of(items.begin(), items.end(), [](const auto& item) { return !has_item(neutral, item.key()); });
}

// A scan judged with more than its snapshot holds: the plan, the scan before, the acknowledgements. So its findings
// stand. Flags can add to them, and acknowledge those that are found again.
void add_new_judgement(report::Report& report, const Findings& open, const Findings& acknowledged) {
    const auto identity = [](const Finding& finding) {
        std::vector<FabricEnd> ends = finding.location.ends;
        std::ranges::sort(ends);
        return std::pair(finding.check, ends);
    };
    std::set<std::pair<std::string, std::vector<FabricEnd>>> excused, found;
    for (const Finding& finding : report.acknowledged) excused.insert(identity(finding));
    for (const Finding& finding : acknowledged) {
        if (excused.insert(identity(finding)).second) report.add_acknowledged({finding}, "", 1);
    }
    std::erase_if(report.findings, [&](const Finding& finding) { return excused.contains(identity(finding)); });
    for (const Finding& finding : report.findings) found.insert(identity(finding));
    for (const Finding& finding : open) {
        if (!excused.contains(identity(finding)) && !found.contains(identity(finding)))
            report.add_of_scan({finding}, 1);
    }
}

// Of its plan, a snapshot has only what its findings say. That is the place of each host that was off.
void remember_missing_hosts(fabric::Topology& topology, const fabric::Names& names, const report::Report& stored) {
    std::map<std::string_view, const fabric::Node*> switches;
    for (uint32_t node = 0; node < topology.nodes.size(); ++node) {
        if (topology.nodes[node].is_switch()) switches.emplace(names.label(node), &topology.nodes[node]);
    }
    const auto remember = [&](const Finding& finding) {
        const auto& ends = finding.location.ends;
        if (finding.check != "node_missing" || finding.location.host.empty()) return;
        for (size_t index = 0; index + 1 < ends.size(); index += 2) {
            const auto leaf = switches.find(ends[index].node);
            if (leaf == switches.end()) continue;
            const std::string& label = ends[index + 1].node;
            topology.lost.push_back({{leaf->second->kind,
                                      leaf->second->guid,
                                      {},
                                      leaf->second->description,
                                      static_cast<uint8_t>(ends[index].port)},
                                     {fabric::NodeKind::adapter,
                                      {},
                                      {},
                                      label.substr(0, label.find(" (")),
                                      static_cast<uint8_t>(ends[index + 1].port)}});
        }
    };
    std::ranges::for_each(stored.findings, remember);
    std::ranges::for_each(stored.acknowledged, remember);
}

Strings hosts_in(const Json& names) {
    Strings hosts;
    for (const Json& name : names) {
        const std::string text = plain_text(name);
        const std::string host = text.substr(0, text.find(' '));
        std::ranges::copy(contains(host, "[") ? expand_host_ranges(host) : Strings{host}, std::back_inserter(hosts));
    }
    return hosts;
}

// Scans, or reads the source. Gives why that failed, or nothing.
std::string read_cluster(const ScanRequest& request, exports::Cluster& cluster, report::Report& report) {
    bool has_stored_findings = false;
    std::vector<fabric::LostCable> remembered;
    Findings acknowledged;
    fabric::Observer observer;
    observer.source_read = [&](std::string_view text) {
        has_stored_findings = fabric::is_snapshot(text) && contains(text, "\"findings\":");
        if (has_stored_findings) report::add_stored_findings(report, text);
    };
    observer.finished = [&](const fabric::Assessment& assessment, const fabric::Inputs& inputs, const auto* matching) {
        fabric::Topology topology = assessment.topology;
        if (!request.options.contains("since") && topology.lost.empty()) topology.lost = remembered;
        if (matching == nullptr) remember_missing_hosts(topology, assessment.names, report);
        cluster.checked_at = topology.scanned_at;
        cluster.scan = topology.unfinished.empty() ? exports::Scan::whole : exports::Scan::incomplete;
        cluster.known = inputs.hosts;
        cluster.fabrics.emplace_back(1, std::move(topology), inputs.name_map, matching);
        acknowledged = findings_with_all_ends(assessment, true);
    };
    const Outcome outcome = scan_once(
        request, [&](const auto& assessment, const auto&, const auto&) { remembered = assessment.topology.lost; },
        observer);
    Terminal(STDERR_FILENO).print(request.notes);
    for (const auto& warning : outcome.result.value("warnings", Strings()))
        Terminal(STDERR_FILENO).print({{"Note: ", warning, Style::heading}});
    if (outcome.result.contains("failed")) return outcome.result.at("msg");
    if (!has_stored_findings || asks_for_judgement(request.options))
        add_new_judgement(report, outcome.findings, acknowledged);
    report.sort_findings();
    report.checked.insert(Area::fabric);
    return "";
}

exports::Export render_as(const std::string& format, exports::Cluster& cluster, const report::Report& report) {
    if (format == "netbox") return exports::render_netbox_cables(cluster.fabrics.front(), cluster.known);
    const exports::NodeNames nodes(cluster);
    if (format == "prometheus") return exports::render_metrics(cluster, nodes, report);
    if (format == "drain") return exports::render_drain_list(cluster, nodes, report);
    exports::Export topology = exports::render_slurm_topology(cluster, nodes);
    if (topology.text.empty()) {
        throw Error(
            "No switch has a host that Slurm could know. ",
            topology.notes.empty() ? "Check the source, and the names in --slurm-nodes." : join(topology.notes, " "));
    }
    const auto is_missing_switch = [](const Finding& finding) {
        return finding.check == "node_missing" && finding.location.ends.size() == 1;
    };
    const exports::Fabric& own = cluster.fabrics.front();
    const auto switches_in = [](const fabric::NamedFabric& one) {
        return std::ranges::count_if(one.topology.nodes, &fabric::Node::is_switch);
    };
    if (std::ranges::any_of(report.findings, is_missing_switch) && switches_in(own.whole) == switches_in(own.found))
        topology.notes.emplace_back(
            "The snapshot lacks a planned switch. Give --expected to place the hosts behind it.");
    return topology;
}

Status export_the_fabric(const Arguments& arguments) {
    const std::string format = arguments.own.value("format", "");
    if (format.empty()) throw Error("Give --format: slurm, drain, prometheus or netbox.");
    exports::Cluster cluster{arguments.own.value("cluster_name", ""), "scan"};
    if (arguments.own.contains("slurm_nodes"))
        cluster.slurm_nodes = expand_host_ranges(plain_text(arguments.own["slurm_nodes"]));
    const ScanRequest request = read_scan_request(Files(), arguments);
    cluster.spared = hosts_in(request.options.value("maintenance", Json::array()));
    report::Report report;
    if (const std::string failure = read_cluster(request, cluster, report); !failure.empty()) {
        // Or the last good metrics would be served in place of these.
        if (format != "prometheus" || request.options.contains("source")) throw Error(failure);
        print_failure(failure);
        cluster.fabrics.clear();
        cluster.scan = exports::Scan::incomplete;
        cluster.checked_at = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
    } else if (cluster.scan == exports::Scan::incomplete) {
        const std::string why = join(cluster.fabrics.front().found.topology.unfinished, " ");
        if (format != "prometheus") throw Error("Nothing is exported, since the scan did not finish: ", why);
        print_failure("The scan did not finish: " + why);
    }
    const exports::Export made = render_as(format, cluster, report);
    for (const auto& note : made.notes) Terminal(STDERR_FILENO).print({{"Note: ", note, Style::heading}});
    Terminal(STDOUT_FILENO).write(made.text);
    return cluster.scan == exports::Scan::whole ? Status::pass : Status::unchecked;
}

}  // namespace

Subcommand export_subcommand() {
    const Json text = Json::object();
    const char* no_verdict = "The exit status of an export does not tell the verdict. `ibkit scan` has --fail-on.";
    std::vector<OwnFlag> flags{
        {"format",
         "FORMAT",
         "Slurm's topology.conf, the hosts to drain, Prometheus's text, or NetBox's cable import.",
         {{"choices", {"slurm", "drain", "prometheus", "netbox"}}}},
        {"slurm_nodes", "HOSTS", "Slurm's nodes, such as gpu[001-128]. Other hosts are left out. Default: all hosts.",
         text},
        {"cluster_name", "NAME", "The metrics' label cluster. Default: what most hosts' names start with.", text},
        {"fail_on", "", "", text, no_verdict},
        {"managers_only", "", "", text, "An export takes a whole scan. Drop --managers-only."}};
    // These mean the same as for a scan.
    for (OwnFlag& flag : scan_subcommand().own_flags) {
        if (has_item({"last_run", "m_key", "m_key_file"}, flag.name)) flags.push_back(std::move(flag));
    }
    return {.name = "export",
            .summary = "Scan the fabric or read it from a file, and print it for Slurm, Prometheus or NetBox.",
            .module = "ib_fabric",
            .option_table = IbFabricOptions::kTable,
            .own_flags = flags,
            .common_flags = {"format", "source", "expected", "node_name_map", "slurm_nodes", "cluster_name"},
            .examples = {"ibkit export --source ibnetdiscover.txt --format slurm >topology.conf",
                         "sudo ibkit export --format prometheus"},
            .run = export_the_fabric,
            .exit_statuses = "Exit status: 0 exported, whatever the verdict; 3 could not check."};
}

}  // namespace ibkit::command
