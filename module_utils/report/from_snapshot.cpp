#include "report/from_snapshot.h"

#include "fabric/checks/assessment.h"
#include "fabric/formats/snapshot.h"
#include "report/cable_readings.h"
#include "report/map.h"
#include "report/versions.h"
#include "results/module_results.h"
#include "system/error.h"

namespace ibkit::report {
namespace {

struct SnapshotFindings {
    std::vector<Fault> open;
    std::vector<AcknowledgedFault> acknowledged;
    Json rest = Json::object();  // the lists `routing` and `history`
};

Fault fault_in(const Json& item) {
    Fault fault{read_finding(item), Area::fabric};
    fault.single_ends = item.contains("single_ends");
    try {
        // Each end has four items: its node, its port, whether the node is a switch, and the cable's ID.
        for (const Json& row : item.value("missing", Json::array())) {
            const auto end = [&](size_t at) {
                return FabricEnd{.node = row.at(at), .port = row.at(at + 1), .cable_id = row.at(at + 3)};
            };
            fault.missing.push_back({{end(0), end(4)}, {row.at(2), row.at(6)}});
        }
    } catch (const Json::exception&) {
        throw Error("The snapshot's list of missing cables is damaged.");
    }
    return fault;
}

// Keeps no JSON, which for a large fabric would be hundreds of megabytes.
SnapshotFindings findings_in_snapshot(std::string_view text) {
    SnapshotFindings found;
    bool in_findings = false, in_details = false;
    Json ends = Json::array();
    const auto on_event = [&](int depth, Json::parse_event_t event, Json& parsed) {
        if (depth == 1 && event == Json::parse_event_t::key) {
            in_findings = parsed == "findings";
            in_details = parsed == "routing" || parsed == "history";
        }
        if (depth > 0 && !in_findings) return in_details;
        if (event != Json::parse_event_t::object_end || (depth != 2 && depth != 4)) return true;
        // After each object the parser searches the list that holds it, so the ends are kept out of theirs.
        if (depth == 4) {
            ends.push_back(std::move(parsed));
            return false;
        }
        parsed["ends"] = std::exchange(ends, Json::array());
        if (parsed.contains("reason")) {
            found.acknowledged.push_back({fault_in(parsed), plain_text(parsed["reason"])});
        } else {
            found.open.push_back(fault_in(parsed));
        }
        return false;
    };
    found.rest = Json::parse(text, on_event, /*allow_exceptions=*/false);
    return found;
}

void add_findings(Report& report, const SnapshotFindings& found, int fabric) {
    for (const Fault& fault : found.open) report.add_of_scan(fault, fabric);
    for (const AcknowledgedFault& fault : found.acknowledged) report.add_acknowledged(fault, fault.reason, fabric);
}

Strings without_counters(const fabric::NamedFabric& fabric) {
    std::set<std::string> unread;
    bool has_any = false;
    for_each_port(fabric.topology, [&](fabric::PortRef ref, const fabric::Port& port) {
        has_any |= port.counters != nullptr;
        if (!port.counters && port.peer && !fabric::is_internal(fabric.topology, {ref, *port.peer}))
            unread.insert(fabric.names.label(ref.node));
    });
    return has_any ? Strings(unread.begin(), unread.end()) : Strings();
}

ScanDetails details_in(const Json& lists, const std::string& file) {
    ScanDetails details;
    if (!lists.is_object()) return details;
    try {
        for (const Json& routes : lists.value("routing", Json::array())) details.routes = read_route_summary(routes);
        for (const Json& history : lists.value("history", Json::array())) details.history = history;
    } catch (const Json::exception&) {
        throw Error(file, " is damaged.");
    }
    return details;
}

bool is_of_the_scan(const Report& report, const ScanSummary& scan, const fabric::Topology& topology,
                    const std::vector<Fault>& findings) {
    std::set<std::string> messages;
    for (const Fault& fault : findings) messages.insert(report.label_of(scan.fabric) + fault.message);
    return scan.links == topology.cables().size() && scan.findings == findings.size() &&
           std::ranges::all_of(report.findings, [&](const Fault& fault) {
               return fault.area != Area::fabric || fault.fabric != scan.fabric || fault.check == "more_findings" ||
                      messages.contains(fault.message);
           });
}

// As the stage firmware names a device.
std::string with_fabric(const std::string& name, int number) {
    return number > 1 ? cat(name, " (fabric ", number, ")") : name;
}

// Finds a host's port on the fabric, where its adapter is named "HOST DEVICE".
class HostCables {
  public:
    explicit HostCables(const fabric::NamedFabric& fabric) : fabric_(fabric) {
        for (uint32_t node = 0; node < fabric.topology.nodes.size(); ++node) {
            if (fabric.names.host(node).empty() || !fabric.names.is_named_uniquely(node)) continue;
            const Strings name = words(fabric.names.name(node));
            if (name.size() == 2) adapters_[{fabric::Names::keys_of(name[0]).at(1), name[1]}] = node;
        }
    }

    // The switch's end first. Empty if it is not known.
    Place cable_of(const HostPort& port) const {
        if (port.host.empty() || port.port < 1 || port.port > UINT8_MAX) return {};
        const auto adapter = adapters_.find({fabric::Names::keys_of(port.host).at(1), port.device});
        if (adapter == adapters_.end()) return {};
        const fabric::Port* end = fabric_.topology.nodes[adapter->second].find_port(port.port);
        if (end == nullptr || !end->peer) return {};
        return {end_at(fabric_, *end->peer), end_at(fabric_, {adapter->second, end->number})};
    }

  private:
    const fabric::NamedFabric& fabric_;
    std::map<std::pair<std::string, std::string>, uint32_t> adapters_;  // by the host's key and the device
};

void place_host_ports(Report& report, const fabric::NamedFabric& fabric, int number) {
    const HostCables cables(fabric);
    // A scan that got the hosts' ports also knows the device of an adapter that calls itself otherwise, such as HCA-1.
    std::map<HostPort, Place> scanned;
    for (const Fault& fault : report.findings) {
        if (fault.area != Area::fabric || fault.fabric != number || fault.location.device.empty()) continue;
        const auto places = fault.places();
        if (places.size() == 1 && places[0].size() == 2 && !has_item({"link_missing", "node_missing"}, fault.check))
            scanned.emplace(fault.location, places[0]);
    }
    for (Fault& fault : report.findings) {
        if (fault.area == Area::fabric) continue;  // the scan has told its cables, also those that are nowhere now
        if (check_named(fault.check).is(Check::inside_host) || fault.places().size() > 1) continue;
        Place cable = cables.cable_of(fault.location);
        if (cable.empty() && scanned.contains(fault.location)) cable = scanned.at(fault.location);
        if (!cable.empty()) {
            fault.own_cable = std::move(cable);
            fault.fabric = number;
        }
    }
    std::set<std::string> taken;
    for (const MapNode& node : report.nodes) {
        if (node.fabric != number && node.tier > 0) taken.insert(node.name);
    }
    for (PortResult& port : report.ports) {
        const Place cable = cables.cable_of(port.port);
        if (cable.empty()) continue;
        if (port.leaf.empty()) port.leaf = cable[0].node;
        if (taken.contains(port.leaf)) port.leaf = with_fabric(port.leaf, number);
    }
}

// The measurements name only nodes and ports. Where two fabrics have such a node, either's words might be wrong.
void add_words_to_ends(Report& report, const fabric::NamedFabric& fabric, int number) {
    std::map<std::string_view, uint32_t> nodes;
    for (uint32_t node = 0; node < fabric.topology.nodes.size(); ++node) nodes.emplace(fabric.names.label(node), node);
    std::set<std::string_view> elsewhere;
    for (const MapNode& node : report.nodes) {
        if (node.fabric != number) elsewhere.insert(node.name);
    }
    for (Fault& fault : report.findings) {
        if (fault.area == Area::fabric) continue;
        for (FabricEnd& end : fault.location.ends) {
            const auto node = nodes.find(end.node);
            if (node == nodes.end() || end.port > UINT8_MAX) continue;
            end = elsewhere.contains(end.node) ? FabricEnd{end.node, end.port}
                                               : end_at(fabric, {node->second, static_cast<uint8_t>(end.port)});
        }
    }
}

// An earlier report, made without the plan's names, has such nodes under their GUIDs.
void add_planned_names(Report& report, const fabric::NamedFabric& fabric, const fabric::NameMap& map) {
    const auto& nodes = fabric.topology.nodes;
    if (std::ranges::none_of(nodes, [](const fabric::Node& node) { return node.planned_name != nullptr; })) return;
    fabric::Topology bare = fabric.topology;
    for (fabric::Node& node : bare.nodes) node.planned_name.reset();
    const fabric::Names own(bare, map);
    for (uint32_t node = 0; node < nodes.size(); ++node) {
        if (own.label(node) != fabric.names.label(node))
            report.planned_names[own.label(node)] = fabric.names.label(node);
    }
}

void add_switch_versions(Report& report, const fabric::NamedFabric& fabric, int number) {
    // The stage firmware knows them better.
    const auto is_of_stage = [](const DeviceVersion& row) {
        return row.kind == VersionKind::unmanaged_switch && !row.is_from_snapshot;
    };
    if (std::ranges::any_of(report.versions, is_of_stage)) return;
    for (uint32_t index = 0; index < fabric.topology.nodes.size(); ++index) {
        const fabric::Node& node = fabric.topology.nodes[index];
        if (!node.is_switch() || !node.firmware) continue;
        report.versions.push_back({{VersionKind::unmanaged_switch, with_fabric(fabric.names.label(index), number),
                                    node.device_id ? cat("MT", *node.device_id) : "", node.firmware}});
        report.versions.back().is_from_snapshot = true;
    }
    mark_odd_versions(report.versions);
}

}  // namespace

void add_snapshot(Report& report, std::string_view text, const std::string& file, const fabric::NameMap& names,
                  const ScanSummary& scan) {
    if (!fabric::is_snapshot(text)) throw Error(file, " is not a snapshot that ib_fabric wrote.");
    const fabric::NamedFabric fabric(fabric::parse_snapshot(text, file), names);
    SnapshotFindings found = findings_in_snapshot(text);
    if (!is_of_the_scan(report, scan, fabric.topology, found.open))
        throw Error(file, " is of another scan than this run's.");
    report.details[scan.fabric] = details_in(found.rest, file);

    std::erase_if(report.findings,
                  [&](const Fault& fault) { return fault.area == Area::fabric && fault.fabric == scan.fabric; });
    std::erase_if(report.acknowledged,
                  [&](const Fault& fault) { return fault.area == Area::fabric && fault.fabric == scan.fabric; });
    add_findings(report, found, scan.fabric);
    report.sort_findings();
    report.unlisted_acknowledged.erase(scan.fabric);
    const std::vector<size_t> positions = add_map(report, fabric, scan.fabric);
    report.details[scan.fabric].counters_unread = without_counters(fabric);
    add_planned_names(report, fabric, names);
    add_words_to_ends(report, fabric, scan.fabric);
    place_host_ports(report, fabric, scan.fabric);
    add_switch_versions(report, fabric, scan.fabric);
    add_cable_readings(report, fabric, scan.fabric, positions);
}

void add_stored_findings(Report& report, std::string_view snapshot) {
    add_findings(report, findings_in_snapshot(snapshot), 1);
}

void complete_findings(Findings& findings, std::string_view snapshot) {
    std::map<std::string, Finding> whole;
    for (Fault& fault : findings_in_snapshot(snapshot).open)
        whole.emplace(std::string(fault.message), std::move(fault));
    for (Finding& finding : findings) {
        const auto own = whole.find(finding.message);
        if (own != whole.end() && own->second.location.ends.size() == finding.end_count) finding = own->second;
    }
}

void place_on_fabrics(Report& report) {
    std::map<std::string, std::set<int>> fabrics;
    for (const MapNode& node : report.nodes) fabrics[node.name].insert(node.fabric);
    for (Fault& fault : report.findings) {
        if (fault.fabric != 0 || fault.area == Area::fabric) continue;
        for (const FabricEnd& end : fault.location.ends) {
            if (fabrics[end.node].size() == 1) fault.fabric = *fabrics[end.node].begin();
        }
    }
}

}  // namespace ibkit::report
