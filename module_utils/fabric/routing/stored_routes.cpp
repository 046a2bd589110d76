#include "fabric/routing/stored_routes.h"

#include "ansible/json.h"
#include "system/error.h"

namespace ibkit::fabric {
namespace {
constexpr const char *kTables = "forwarding_tables", *kLanes = "lane_tables", *kLevels = "service_levels";

Json table_as_json(const Routes& routes, uint32_t node, const std::vector<uint8_t>& table) {
    constexpr std::string_view kDigits = "0123456789abcdef";
    std::string digits;
    digits.reserve(2 * table.size());
    for (const uint8_t port : table) digits += {kDigits[port >> 4], kDigits[port & 15]};
    Json json{{"node", node}, {"ports", digits}};
    for (auto block = routes.unread.lower_bound({node, 0}); block != routes.unread.end() && block->node == node;
         ++block)
        json["unread"].push_back(block->number);
    for (auto port = routes.doubtful.lower_bound({node, 0}); port != routes.doubtful.end() && port->node == node;
         ++port)
        json["changed_ports"].push_back(port->port);
    if (routes.kept_changing) json["kept_changing"] = true;
    return json;
}

void read_table(const Json& item, Routes& routes) {
    const std::string_view digits = item.at("ports").get_ref<const std::string&>();
    const uint32_t node = item.at("node");
    auto& table = routes.tables[node];
    table.resize(digits.size() / 2);
    for (size_t lid = 0; lid < table.size(); ++lid) {
        const auto port = parse_integer<uint8_t>(digits.substr(2 * lid, 2), 16);
        if (!port) throw Error("a forwarding table has other than hexadecimal digits");
        table[lid] = *port;
    }
    for (const Json& block : item.value("unread", Json::array())) routes.unread.insert({node, block});
    for (const Json& port : item.value("changed_ports", Json::array())) routes.doubtful.insert({node, port});
    routes.kept_changing |= item.value("kept_changing", false);
}

// Items are asked for in their order.
template <typename Map, typename Render>
SnapshotList list_of(const char* key, const Map& map, Render render) {
    return {key, map.size(), [next = map.begin(), render](size_t /*index*/) mutable {
                const auto& [one, other] = *next++;
                return to_text(render(one, other));
            }};
}

}  // namespace

Json describe_routing(const RoutingFigures& figures) {
    Json hops = Json::object();
    for (const auto& [count, pairs] : figures.hops) hops[cat(count)] = pairs;
    return {{"pairs", figures.pairs},
            {"missing_pairs", figures.missing_pairs},
            {"hops", hops},
            {"credit_loops", !figures.has_credit_loop   ? "not checked"
                             : *figures.has_credit_loop ? "found"
                                                        : "none"},
            {"bisection_gbps", compact_number(figures.bisection_gbps)},
            {"oversubscription", compact_number(figures.oversubscription)}};
}

void add_stored_routes(std::vector<SnapshotList>& lists, const Topology& topology, bool with_tables) {
    if (!topology.routes) return;
    const Routes& routes = *topology.routes;
    if (routes.figures) {
        lists.push_back(
            {"routing", 1, [&routes](size_t /*index*/) { return to_text(describe_routing(*routes.figures)); }});
        lists.push_back(
            list_of("route_loads", routes.figures->loads, [](uint32_t node, const std::map<uint8_t, uint32_t>& ports) {
                Json lids = Json::object();
                for (const auto& [port, count] : ports) lids[cat(port)] = count;
                return Json{{"node", node}, {"lids", lids}};
            }));
    }
    if (!with_tables || routes.tables.empty()) return;
    lists.push_back(list_of(kTables, routes.tables, [&routes](uint32_t node, const std::vector<uint8_t>& table) {
        return table_as_json(routes, node, table);
    }));
    if (routes.lanes.empty()) return;
    lists.push_back(list_of(kLanes, routes.lanes, [](Turn turn, LaneTable table) {
        return Json{{"node", turn.node},
                    {"in", turn.in},
                    {"out", turn.out},
                    {"lanes", hex(table.lanes, 16)},
                    {"operational", table.operational}};
    }));
    lists.push_back(list_of(kLevels, routes.levels, [](LidPair lids, uint8_t level) {
        return Json{{"from", lids.first}, {"to", lids.second}, {"level", level}};
    }));
}

void read_stored_routes(std::string_view key, const Json& item, Topology& topology) {
    if (key != kTables && key != kLanes && key != kLevels) return;
    if (!topology.routes) topology.routes = std::make_shared<Routes>();
    Routes& routes = *topology.routes;
    if (key == kTables) {
        read_table(item, routes);
    } else if (key == kLanes) {
        const auto lanes = parse_integer<uint64_t>(item.at("lanes").get<std::string>(), 16);
        if (!lanes) throw Error("a table of lanes has other than hexadecimal digits");
        routes.lanes[{item.at("node"), item.at("in"), item.at("out")}] = {*lanes, item.at("operational")};
    } else {
        routes.levels[{item.at("from"), item.at("to")}] = item.at("level").get<uint8_t>() & 15;
    }
}

}  // namespace ibkit::fabric
