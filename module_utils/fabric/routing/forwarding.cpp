#include "fabric/routing/forwarding.h"

#include "ansible/json.h"
#include "fabric/mad/mad.h"
#include "fabric/routing/stored_routes.h"

namespace ibkit::fabric {

SavedFinding read_saved_finding(const Json& json) {
    SavedFinding finding{
        json.at("check"), json.at("message"), {}, json.at("severity") == "error", json.contains("reason")};
    for (const Json& end : json.at("ends"))
        finding.ends.emplace_back(end.at("node"), end.at("port").is_null() ? 0 : end["port"].get<int>());
    return finding;
}

std::vector<PortRef> follow_tables(const Topology& topology, const ForwardingTables& tables, PortRef from, PortRef to) {
    const Port& destination = topology.port(to);
    std::vector<PortRef> exits{from};
    while (exits.size() <= mad::kMaxHops) {
        const Port* exit = topology.node(exits.back()).find_port(exits.back().port);
        if (exit == nullptr || !exit->peer) break;
        if (exit->peer == to) return exits;
        const uint32_t node = exit->peer->node;
        const auto table = tables.find(node);
        if (destination.peer && destination.peer->node == node) {
            exits.push_back(*destination.peer);
        } else if (table != tables.end() && destination.lid && *destination.lid < table->second.size()) {
            exits.push_back({node, table->second[*destination.lid]});
        } else {
            break;
        }
    }
    return {};
}

SnapshotNotes parse_snapshot_notes(std::string_view text, const std::string& file) {
    SnapshotNotes notes;
    Topology stored;
    std::string list;
    Json ends = Json::array();  // kept out of their list, which the parser would search after each
    const auto on_event = [&](int depth, Json::parse_event_t event, Json& parsed) {
        if (depth == 1 && event == Json::parse_event_t::key) {
            list = parsed.get<std::string>();
            return list == "forwarding_tables" || list == "findings";
        }
        if (depth == 4 && event == Json::parse_event_t::object_end) {
            ends.push_back(std::move(parsed));
            return false;
        }
        if (depth != 2 || event != Json::parse_event_t::object_end) return true;
        parsed["ends"] = std::exchange(ends, Json::array());
        read_stored_routes(list, parsed, stored);
        if (list == "findings") notes.findings.push_back(read_saved_finding(parsed));
        return false;
    };
    try {
        std::ignore = Json::parse(text, on_event);
    } catch (const Json::exception&) {
        throw Error(file, " is not a snapshot as ib_fabric wrote it. Take or copy it again.");
    }
    if (stored.routes) notes.tables = std::move(stored.routes->tables);
    return notes;
}

}  // namespace ibkit::fabric
