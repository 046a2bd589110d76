#include "report/as_json.h"

#include <utility>

#include "ansible/results.h"
#include "report/cable_readings.h"
#include "report/soak.h"
#include "report/todo.h"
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

static Json as_json(const Fault& fault) {
    const HostPort& at = fault.location;
    Json json{{"check", fault.check},
              {"severity", name_of(fault.severity)},
              {"message", fault.message},
              {"area", name_of(fault.area)},
              {"host", unless_empty(at.host)},
              {"device", unless_empty(at.device)},
              {"port", at.port > 0 ? Json(at.port) : Json()},
              {"subject", at.host.empty() ? unless_empty(fault.subject) : Json()},
              {"places", Json::array()}};
    if (fault.fabric > 0) json["fabric"] = fault.fabric;
    for (const Place& place : fault.places()) {
        Json& ends = json["places"].emplace_back(Json::array());
        for (const FabricEnd& end : place) ends.push_back(ibkit::as_json(end));
    }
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
            {"checked", details.checked},
            {"history", details.history},
            {"switch_health", details.switch_health},
            {"cable_inventory", details.inventory.empty() ? Json() : Json(inventory_file(scan.fabric))}};
}

static Json as_json(const MapLink& link) {
    return Json::array({link.node, link.port, link.peer, link.peer_port, link.rate});
}

static Json as_json(const HostChange& change) { return cat(change.host, change.host.empty() ? "" : ": ", change.text); }

static Json as_json(const Skipped& skipped) { return skipped.text; }

static Json as_json(const AcknowledgedFinding& finding) { return cat(finding.message, " (", finding.reason, ")"); }

template <typename Item>
static Json list_of(const std::vector<Item>& items) {
    Json list = Json::array();
    for (const Item& item : items) list.push_back(as_json(item));
    return list;
}

Json as_json(const Report& report) {
    Json json{{"version", kReportVersion},
              {"flow", name_of(report.flow)},
              {"run", report.run},
              {"verdict", report.verdict()},
              {"hosts", report.hosts.size()},
              {"host_names", report.hosts},
              {"partial", report.partial},
              {"left_drained", report.left_drained},
              {"acknowledged", list_of(report.acknowledged)},
              {"read_as", report.read_as},
              {"planned_names", report.planned_names},
              {"limits", report.limits},
              {"skipped", list_of(report.skipped)},
              {"fabric", nullptr},
              {"previous", nullptr}};
    for (const auto& [fabric, count] : report.unlisted_acknowledged)
        json["acknowledged"].push_back(
            cat(report.label_of(fabric), count, " more, which only the scan's snapshot lists."));
    json["checked"] = Json::array();
    for (const Area area : report.checked) json["checked"].push_back(name_of(area));
    for (const Area area : kAreas) json["verdicts"][name_of(area)] = report.verdict_on(area);
    json["findings"] = list_of(report.findings);
    json["titles"] = Json::object();
    for (const Fault& fault : report.findings) json["titles"][fault.check] = check_named(fault.check).title;
    json["todo"] = list_of(todo_list(report));
    json["pairs"] = list_of(report.pairs);
    json["clusterkit_pairs"] = list_of(report.clusterkit_pairs);
    json["ports"] = list_of(report.ports);
    if (report.soak) {
        json["soak"] = ibkit::as_json(*report.soak);
        json["soak"]["summary"] = describe_soak(*report.soak);
    }
    json["versions"] = list_of(report.versions);
    json["changes"] = list_of(report.changes);
    json["nodes"] = list_of(report.nodes);
    json["links"] = list_of(report.links);
    json["cable_models"] = list_of(report.plug_models);
    json["cables"] = list_of(report.plug_readings);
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

std::string render_json(const Json& report) {
    std::string text;
    write_by_line(text, report, "");
    return text + "\n";
}

}  // namespace ibkit::report
