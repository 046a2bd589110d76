#include "report/as_json.h"

#include <utility>

#include "ansible/results.h"
#include "report/cable_readings.h"
#include "report/coverage.h"
#include "report/own_faults.h"
#include "report/soak.h"
#include "report/todo.h"
#include "report/wording.h"
#include "results/module_results.h"

namespace ibkit::report {
namespace {

Json unless_empty(const std::string& text) { return text.empty() ? Json() : Json(text); }

// One item on each line, so that a large report stays small and can be searched with grep.
void write_by_line(std::string& out, const Json& value, const std::string& indent) {
    if (!value.is_structured() || value.empty()) {
        out += to_text(value);
        return;
    }
    const std::string inner = indent + "  ";
    const char* before = value.is_array() ? "[\n" : "{\n";
    for (auto item = value.begin(); item != value.end(); ++item) {
        out += cat(std::exchange(before, ",\n"), inner, value.is_array() ? to_text(*item) : to_text(item.key()) + ": ");
        if (value.is_object()) write_by_line(out, *item, inner);
    }
    out += cat("\n", indent, value.is_array() ? "]" : "}");
}

constexpr std::string_view kEnd = "\n}\n";

void start_key(std::string& text, const char* key) {
    text.replace(text.size() - kEnd.size(), kEnd.size(), cat(",\n  \"", key, "\": "));
}

struct RackedNode {
    size_t index;
    const MapNode* node;
};

}  // namespace

Json as_json(const DeviceVersion& row) {
    Json json = ibkit::as_json(static_cast<const VersionRow&>(row));
    json.update({{"device", row.device()}, {"host", unless_empty(row.host)}, {"odd", row.odd}});
    return json;
}

static Json as_json(const MeasuredPair& pair) {
    return {{"server", pair.server.text()},           {"client", pair.client.text()},
            {"bandwidth_gbps", or_null(pair.gbps)},   {"floor_gbps", or_null(pair.floor_gbps)},
            {"latency_us", or_null(pair.latency_us)}, {"latency_p99_us", or_null(pair.latency_p99_us)},
            {"round", compact_number(pair.round)},    {"ok", pair.ok},
            {"error", unless_empty(pair.error)}};
}

static Json as_json(const Place& place) {
    Json ends = Json::array();
    for (const FabricEnd& end : place) ends.push_back(ibkit::as_json(end));
    return ends;
}

static Json as_json(const Fault& fault) {
    const HostPort& at = fault.location;
    Json json{{"check", fault.check},
              {"severity", name_of(fault.severity)},
              {"message", fault.message},
              {"area", name_of(fault.area)},
              {"stage", unless_empty(fault.stage)},
              {"host", unless_empty(at.host)},
              {"device", unless_empty(at.device)},
              {"port", at.port > 0 ? Json(at.port) : Json()},
              {"subject", at.host.empty() ? unless_empty(fault.subject) : Json()},
              {"places", Json::array()}};
    if (fault.fabric > 0) json["fabric"] = fault.fabric;
    if (!fault.addresses.empty()) json["addresses"] = fault.addresses;
    for (const Place& place : fault.places()) json["places"].push_back(as_json(place));
    for (const MissingCable& cable : fault.missing) json["missing_links"].push_back(as_json(cable.ends));
    return json;
}

static Json as_json(const AcknowledgedFault& fault) {
    Json json = as_json(static_cast<const Fault&>(fault));
    json.update({{"reason", fault.reason}, {"elsewhere", fault.reason == kElsewhere}});
    return json;
}

static Json as_json(const Todo& job) {
    return {{"severity", name_of(job.severity)},
            {"area", name_of(job.area)},
            {"check", job.check},
            {"lines", job.lines},
            {"findings", job.findings}};
}

static Json as_json(const PortResult& port) {
    return {{"port", port.port.text()},
            {"leaf", unless_empty(port.leaf)},
            {"bandwidth_gbps", or_null(port.gbps)},
            {"floor_gbps", or_null(port.floor_gbps)},
            {"latency_us", or_null(port.latency_us)},
            {"status", name_of(port.status)}};
}

static Json as_json(const MapNode& node) {
    Json json = Json::array({node.name, node.tier, node.pod});
    if (node.fabric > 1) json.push_back(node.fabric);
    return json;
}

static Json as_json(const ScanSummary& scan, const Report& report) {
    const ScanDetails none;
    const ScanDetails& details = report.details.contains(scan.fabric) ? report.details.at(scan.fabric) : none;
    return {{"number", scan.fabric},
            {"from", unless_empty(scan.from.text())},
            {"switches", scan.switches},
            {"adapters", scan.adapters},
            {"links", scan.links},
            {"master", unless_empty(scan.master)},
            {"routing", details.routes ? as_json(*details.routes) : Json()},
            {"checked", scan.checked},
            {"counters_unread", details.counters_unread},
            {"history", details.history},
            {"switch_health", details.switch_health},
            {"cable_inventory", details.inventory.empty() ? Json() : Json(inventory_file(scan.fabric))}};
}

static Json as_json(const MapLink& link) {
    return Json::array({link.node, link.port, link.peer, link.peer_port, link.rate});
}

static Json as_json(const HostChange& change) { return cat(change.host, change.host.empty() ? "" : ": ", change.text); }

static Json as_json(const Skipped& skipped) { return skipped.text; }

static Json as_json(const LinkLabels& labels) {
    return Json::array(
        {labels.link, unless_empty(labels.cable_id), unless_empty(labels.label), unless_empty(labels.peer_label)});
}

static Json as_json(const RackedNode& one) {
    return Json::array({one.index, unless_empty(one.node->rack), unless_empty(one.node->unit)});
}

// Row by row, since the tree of a long list would take many times the memory of its text.
template <typename Item>
static void add_list(std::string& text, const char* key, const std::vector<Item>& items) {
    start_key(text, key);
    const char* before = "[\n    ";
    for (const Item& item : items) text.append(std::exchange(before, ",\n    ")).append(to_text(as_json(item)));
    text.append(items.empty() ? "[]" : "\n  ]").append(kEnd);
}

// The lists name the hosts that lack something, since those are few.
static Json coverage_json(const Report& report) {
    const auto without = [&](const auto&... sets) {
        Strings hosts;
        for (const auto& host : report.hosts) {
            if (!(sets.contains(host) || ...)) hosts.push_back(host);
        }
        return hosts;
    };
    Json json{
        {"stages", Json::object()}, {"host_checks", Json::object()}, {"checked_hosts", report.checked_hosts.size()}};
    for (const auto& [stage, hosts] : report.stages)
        json["stages"][stage] = {{"fabric", hosts.contains("")},
                                 {"not_on", hosts.size() > hosts.count("") ? Json(without(hosts)) : Json()}};
    for (const auto& [check, hosts] : report.host_checks)
        json["host_checks"][check] = {{"not_on", without(hosts.in_full, hosts.in_part)}, {"in_part_on", hosts.in_part}};
    for (const Area area : kAreas) {
        const AreaCoverage own = coverage_of(report, area);
        json["areas"][name_of(area)] = {
            {"counts", own.counts}, {"left_out", own.left_out}, {"checked", own.checked}, {"in_part", own.in_part}};
    }
    return json;
}

static void add_acknowledged(Json& json, const Report& report) {
    size_t count = 0;
    Json& lines = json["acknowledged"] = Json::array();
    for (const AcknowledgedFault& fault : report.acknowledged) {
        lines.push_back(cat(fault.message, " (", fault.reason, ")"));
        json["titles"][fault.check] = check_named(fault.check).title;
        count += fault.reason == kElsewhere ? 0 : 1;
    }
    for (const auto& [fabric, unlisted] : report.unlisted_acknowledged) {
        lines.push_back(cat(report.label_of(fabric), unlisted, " more, which only the scan's snapshot lists."));
        count += unlisted;
    }
    json["acknowledged_count"] = count;
}

static std::string name_of_cluster(const Report& report) {
    if (!report.cluster.empty()) return report.cluster;
    std::set<std::string> hosts(report.hosts.begin(), report.hosts.end());
    hosts.insert(report.maintenance.begin(), report.maintenance.end());
    for (size_t node = 0; (report.partial || report.hosts.empty()) && node < report.nodes.size(); ++node) {
        const Strings name = words(report.nodes[node].name);
        if (report.nodes[node].tier == 0 && name.size() == 2 && !name[1].starts_with("0x")) hosts.insert(name[0]);
    }
    const Strings names(hosts.begin(), hosts.end());
    constexpr size_t kLongestList = 40;
    const std::string all = fold_names(names);
    return all.size() <= kLongestList ? all : common_stem(names).value_or(fold_names(names, 1));
}

// All but the lists that grow with the cluster.
static Json head_of(const Report& report) {
    Json json{{"version", kReportVersion},
              {"flow", name_of(report.flow)},
              {"run", report.run},
              {"verdict", report.verdict()},
              {"hosts", report.hosts.size()},
              {"host_names", report.hosts},
              {"partial", report.partial},
              {"left_drained", report.left_drained},
              {"returns", report.returns},
              {"cluster", unless_empty(name_of_cluster(report))},
              {"maintenance", report.maintenance},
              {"coverage", coverage_json(report)},
              {"read_as", report.read_as},
              {"planned_names", report.planned_names},
              {"limits", report.limits},
              {"fabric", nullptr}};
    json["checked"] = Json::array();
    for (const Area area : report.checked) json["checked"].push_back(name_of(area));
    for (const Area area : kAreas) json["verdicts"][name_of(area)] = report.verdict_on(area);
    json["titles"] = Json::object();
    for (const Fault& fault : report.findings) json["titles"][fault.check] = check_named(fault.check).title;
    add_acknowledged(json, report);
    if (report.soak) {
        json["soak"] = ibkit::as_json(*report.soak);
        json["soak"]["summary"] = describe_soak(*report.soak);
    }
    json["fabrics"] = Json::array();
    FabricSize all;
    for (const ScanSummary& scan : report.scans) {
        json["fabrics"].push_back(as_json(scan, report));
        all = {all.switches + scan.switches, all.adapters + scan.adapters, all.links + scan.links};
        json["fabric"] = {{"switches", all.switches},
                          {"adapters", all.adapters},
                          {"links", all.links},
                          {"master", unless_empty(report.scans.front().master)}};
    }
    return json;
}

std::string render_json(const Report& report) {
    std::string text;
    write_by_line(text, head_of(report), "");
    text += "\n";
    add_list(text, "findings", report.findings);
    add_list(text, "todo", todo_list(report));
    add_list(text, "acknowledged_findings", report.acknowledged);
    add_list(text, "skipped", report.skipped);
    add_list(text, "changes", report.changes);
    add_list(text, "versions", report.versions);
    add_list(text, "ports", report.ports);
    add_list(text, "pairs", report.pairs);
    add_list(text, "clusterkit_pairs", report.clusterkit_pairs);
    add_list(text, "nodes", report.nodes);
    add_list(text, "missing_nodes", report.missing_nodes);
    std::vector<RackedNode> racked;
    for (size_t index = 0; index < report.nodes.size(); ++index) {
        const MapNode& node = report.nodes[index];
        if (!node.rack.empty() || !node.unit.empty()) racked.push_back({index, &node});
    }
    add_list(text, "racks", racked);
    add_list(text, "links", report.links);
    add_list(text, "link_labels", report.link_labels);
    add_list(text, "cable_models", report.plug_models);
    add_list(text, "cables", report.plug_readings);
    return text;
}

void add_key(std::string& text, const char* key, const Json& value) {
    start_key(text, key);
    write_by_line(text, value, "  ");
    text += kEnd;
}

}  // namespace ibkit::report
