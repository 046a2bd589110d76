#include "fabric/checks/results.h"

#include "ansible/results.h"
#include "fabric/checks/manager_checks.h"
#include "fabric/physical/stored_readings.h"
#include "fabric/untrusted_text.h"

namespace ibkit::fabric {
namespace {

constexpr size_t kMostEnds = 16;

Json as_json(const NamedFabric& fabric, PortRef ref) {
    const Node& node = fabric.topology.node(ref);
    const Port* port = node.find_port(ref.port);
    Json json{{"node", fabric.names.label(ref.node)}, {"port", ref.port == 0 ? Json() : Json(ref.port)}};
    if (std::string label = fabric.names.port_label(ref); !label.empty()) json["label"] = std::move(label);
    if (node.rack) json["rack"] = printable(*node.rack);
    if (node.unit) json["unit"] = printable(*node.unit);
    if (port != nullptr && port->cable_id) json["cable_id"] = printable(*port->cable_id);
    return json;
}

Json as_json(const End& end) {
    Json json = as_json(*end.fabric, end.port);
    if (!end.belongs) return json;
    // The port is planned for another cable than the one that is in it.
    json.erase("cable_id");
    Json belongs = as_json(*end.fabric, *end.belongs);
    if (belongs.contains("cable_id")) json["cable_id"] = belongs["cable_id"];
    json["belongs"] = std::move(belongs);
    return json;
}

// All but its ends.
Json head_of(const Fault& fault) {
    Json json = as_json(fault.finding);
    if (fault.acknowledged) json["reason"] = *fault.acknowledged;
    return json;
}

Json as_json(const Fault& fault) {
    Json ends = Json::array();
    size_t count = 0;
    for (const Place& place : fault.places) {
        for (const End& end : place) {
            if (++count <= kMostEnds) ends.push_back(as_json(end));
        }
    }
    Json json = head_of(fault);
    json["ends"] = std::move(ends);
    if (count > kMostEnds) json["end_count"] = count;
    return json;
}

// End by end, since one finding may be about all cables, and its JSON would take hundreds of megabytes.
std::string whole_text_of(const Fault& fault) {
    Json head = head_of(fault);
    if (fault.places.size() > 1 && std::ranges::all_of(fault.places, [](const Place& one) { return one.size() == 1; }))
        head["single_ends"] = true;
    for (const Place& cable : fault.missing) {
        Json& row = head["missing"].emplace_back(Json::array());
        for (const End& end : cable) {
            row.insert(row.end(),
                       {end.fabric->names.label(end.port.node), end.port.port,
                        end.fabric->topology.node(end.port).is_switch(), as_json(end).value("cable_id", "")});
        }
    }
    std::string text = to_text(head);
    text.pop_back();
    text += R"(,"ends":[)";
    for (const Place& place : fault.places) {
        for (const End& end : place) text.append(text.ends_with('[') ? "" : ",").append(to_text(as_json(end)));
    }
    text += "]}";
    return text;
}

// As many as a result has room for, and one of each check in any case.
Json returned_faults(const Assessment& assessment, bool acknowledged) {
    struct Entry {
        std::string_view check;
        Severity severity;
        const Fault* fault;
    };
    std::vector<Entry> all;
    for (const Fault& fault : assessment.faults) {
        if (fault.acknowledged.has_value() == acknowledged)
            all.push_back({fault.finding.check, fault.finding.severity, &fault});
    }
    Json list = Json::array();
    for (const Entry& entry : cut_findings(all)) list.push_back(as_json(*entry.fault));
    return list;
}

Json summary_of(const Assessment& assessment) {
    const Topology& topology = assessment.topology;
    std::set<std::string> hosts;
    for (uint32_t node = 0; node < topology.nodes.size(); ++node) hosts.insert(assessment.names.host(node));
    hosts.erase("");
    const auto cables = topology.cables();
    std::map<std::string, size_t> rates;
    for (const Cable& cable : cables) {
        const std::string rate = Rate::of(topology.port(cable.one)).text();
        ++rates[rate.empty() ? "unknown" : rate];
    }
    return {{"switches", std::ranges::count(topology.nodes, NodeKind::switch_node, &Node::kind)},
            {"adapters", std::ranges::count(topology.nodes, NodeKind::adapter, &Node::kind)},
            {"links", cables.size()},
            {"aggregation_nodes", std::ranges::count_if(topology.nodes, is_aggregation_node)},
            {"hosts", hosts.size()},
            {"rates", rates}};
}

Json partitions_of(const Topology& topology) {
    constexpr uint16_t kFullMember = 0x8000;
    std::map<uint16_t, std::array<size_t, 2>> members;
    for (const Node& node : topology.nodes) {
        for (const Port& port : node.ports) {
            if (!port.pkeys || (node.is_switch() && port.number != 0)) continue;
            for (const uint16_t key : *port.pkeys) ++members[key & (kFullMember - 1)][key >= kFullMember ? 1 : 0];
        }
    }
    Json partitions = Json::array();
    for (const auto& [key, counts] : members) {
        if (partitions.size() == kMostReturnedItems) break;
        partitions.push_back({{"pkey", cat("0x", hex(key, 4))}, {"full", counts[1]}, {"limited", counts[0]}});
    }
    return partitions;
}

}  // namespace

void describe_verdict(Json& result, const Assessment& assessment) {
    const Findings findings = assessment.findings();
    const size_t errors = std::ranges::count(findings, Severity::error, &Finding::severity);
    result["verdict"] = verdict_of(findings);
    result["finding_count"] = findings.size();
    result["counts"] = {{"error", errors}, {"warning", findings.size() - errors}};
    result["acknowledged_count"] = assessment.faults.size() - findings.size();
    result["findings"] = returned_faults(assessment, false);
    result["acknowledged"] = returned_faults(assessment, true);
    result["checked"] = assessment.checked;
    result["not_checked"] = assessment.not_checked;
    Json& causes = result["not_checked_causes"] = Json::array();
    for (const auto& line : assessment.not_checked) {
        const auto cause = assessment.skip_causes.find(line);
        causes.push_back(name_of(cause == assessment.skip_causes.end() ? SkipCause::other : cause->second));
    }

    result["managers"] = assessment.topology.managers ? Json::array() : Json();
    for (const Manager& manager : ranked_managers(assessment.topology)) {
        if (result["managers"].size() == kMostReturnedItems) break;
        result["managers"].push_back({{"guid", manager.guid.text()},
                                      {"priority", manager.priority},
                                      {"state", name_of(manager.state)},
                                      {"name", assessment.names.end(manager.port)}});
    }
    result["master"] = has_wanted_master(assessment.topology, {}) ? result["managers"][0] : Json();
}

void describe_fabric(Json& result, const Assessment& assessment, const std::vector<CableEnd>& cables,
                     const CounterLimits& limits) {
    result["summary"] = summary_of(assessment);
    result["partitions"] = partitions_of(assessment.topology);
    result["cables"] = result["limits"] = Json::array();
    for (const CableEnd* end : worst_ends(assessment, cables, kMostReturnedItems))
        result["cables"].push_back(in_brief(*end, assessment.names));
    for (const CounterLimit& limit : limits) {
        result["limits"].push_back({{"counter", name_of(limit.counter)},
                                    {"growth", or_null(limit.growth)},
                                    {"per_seconds", or_null(limit.per_seconds)},
                                    {"severity", name_of(limit.severity)},
                                    {"total", or_null(limit.total)}});
    }
}

Json describe_route(const Assessment& assessment, const Route& route) {
    Json hops = Json::array();
    for (const Hop& hop : describe_hops(assessment, route)) {
        hops.push_back(
            {{"link", hop.link}, {"rate", hop.rate.text()}, {"health", hop.health}, {"findings", hop.findings}});
    }
    return {{"arrives", !route.broken}, {"hops", hops}};
}

std::vector<SnapshotList> snapshot_lists(const Assessment& assessment, const std::vector<CableEnd>& cables) {
    std::vector<SnapshotList> lists{
        {"findings", assessment.faults.size(), [&](size_t index) { return whole_text_of(assessment.faults[index]); }},
        {"not_checked", assessment.not_checked.size(),
         [&](size_t index) { return to_text(assessment.not_checked[index]); }},
        {"checked", assessment.checked.size(), [&](size_t index) { return to_text(assessment.checked[index]); }},
        {kCablesKey, cables.size(), [&](size_t index) { return to_text(in_full(cables[index], assessment.names)); }},
    };
    if (!assessment.history.empty()) lists.push_back({"history", 1, [&](size_t) { return assessment.history; }});
    if (const auto& layer = assessment.topology.physical; layer && !layer->switches.empty()) {
        lists.push_back({kSwitchHealthKey, layer->switches.size(), [&assessment, layer](size_t index) {
                             return to_text(in_full(layer->switches[index], assessment.names));
                         }});
    }
    return lists;
}

}  // namespace ibkit::fabric
