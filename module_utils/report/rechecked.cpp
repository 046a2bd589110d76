#include "report/rechecked.h"

#include "report/scan_details.h"

namespace ibkit::report {
namespace {

// Null if the report lacks it, as an earlier release's does.
const Json& detail_of(const Json& report, const Json& finding, const char* key) {
    static const Json nothing;
    if (!report.contains("fabrics")) return nothing;
    for (const Json& fabric : report["fabrics"]) {
        if (fabric.at("number") == finding.value("fabric", 1) && fabric.contains(key)) return fabric[key];
    }
    return nothing;
}

bool lists(const Json& list, const Json& item) { return std::find(list.begin(), list.end(), item) != list.end(); }

bool has_rechecked_routes(const std::string& check, const Json& stored) {
    if (stored.is_null()) return false;
    const RouteSummary routes = read_route_summary(stored);
    if (check == "credit_loop") return routes.credit_loops == "none";
    uint64_t arriving = 0;
    for (const auto& [hops, pairs] : routes.hops) arriving += pairs;
    if (check == "route_imbalance") return arriving == routes.pairs && routes.bisection_gbps;
    return arriving + routes.missing_pairs == routes.pairs;
}

}  // namespace

Rechecked::Rechecked(const Json& earlier, const Json& now, Naming name_of_node)
    : earlier_{earlier}, now_{now}, name_of_node_(std::move(name_of_node)) {}

bool Rechecked::covers(const Json& finding) {
    const std::string check = finding.value("check", "");
    const auto ran = [&](const Side& side, const char* what) {
        return lists(detail_of(side.report, finding, "checked"), what);
    };
    if (has_item({"route_missing", "route_loop", "credit_loop", "route_imbalance"}, check))
        return has_rechecked_routes(check, detail_of(now_.report, finding, "routing"));
    if (check == "pkey_mismatch")
        return ran(now_, ran(earlier_, "partition_config") ? "partition_config" : "partitions");
    if (check == "rail_crossed") return ran(now_, "rails") && is_recabled(finding);
    if (check == "link_flapping" && ran(earlier_, "history")) return ran(now_, "history") && has_link(finding);
    if (check == "switch_health") return has_read_switch(finding);
    if (check == "cable_hot") return has_read_again(finding, {PlugReading::kTemperature});
    if (check == "cable_errors" || check == "link_marginal")
        return has_read_again(finding, {PlugReading::kEffective, PlugReading::kJudged});
    return true;
}

void Rechecked::index(Side& side) const {
    if (side.is_indexed) return;
    side.is_indexed = true;
    const auto port_at = [&](const Json& row, size_t column) {
        const Json& node = side.report.at("nodes").at(row.at(column).get<size_t>());
        return Port{node.size() > 3 ? node[3].get<int>() : 1, name_of_node_(node.at(0)), row.at(column + 1)};
    };
    for (const Json& link : side.report.at("links")) {
        side.peers[port_at(link, 0)] = port_at(link, 2);
        side.peers[port_at(link, 2)] = port_at(link, 0);
    }
    if (!side.report.contains("cables")) return;
    for (const Json& row : side.report["cables"]) side.readings[port_at(row, PlugReading::kNode)] = &row;
}

std::vector<Rechecked::Port> Rechecked::ports_of(const Json& finding) const {
    std::vector<Port> ports;
    for (const Json& place : finding.at("places")) {
        for (const Json& end : place) {
            const Json number = end.value("port", Json());
            ports.emplace_back(finding.value("fabric", 1), name_of_node_(end.at("node")),
                               number.is_null() ? 0 : number.get<int>());
        }
    }
    return ports;
}

// All that was known of its ends then is known now.
bool Rechecked::has_read_again(const Json& finding, std::initializer_list<size_t> columns) {
    index(earlier_);
    index(now_);
    for (const Port& port : ports_of(finding)) {
        for (const size_t column : columns) {
            const auto knows = [&](const Side& side) {
                return side.readings.contains(port) && !side.readings.at(port)->at(column).is_null();
            };
            if (knows(earlier_) && !knows(now_)) return false;
        }
    }
    return true;
}

// A host that is off, or whose peers are, has no finding either. Mended, each of its adapters has another switch port.
bool Rechecked::is_recabled(const Json& finding) {
    index(now_);
    const std::vector<Port> ends = ports_of(finding);
    for (size_t at = 0; at + 1 < ends.size(); at += 2) {
        const auto leaf = now_.peers.find(ends[at + 1]);
        if (leaf == now_.peers.end() || leaf->second == ends[at]) return false;
    }
    return true;
}

bool Rechecked::has_link(const Json& finding) {
    index(now_);
    return std::ranges::any_of(ports_of(finding), [&](const Port& port) { return now_.peers.contains(port); });
}

bool Rechecked::has_read_switch(const Json& finding) const {
    const auto parts_in = [&](const Side& side, const std::string& name) {
        for (const auto& one : detail_of(side.report, finding, "switch_health").items()) {
            if (name_of_node_(one.key()) == name) return one.value().get<Strings>();
        }
        return Strings();
    };
    return std::ranges::all_of(ports_of(finding), [&](const Port& port) {
        const Strings read = parts_in(now_, std::get<std::string>(port));
        return !read.empty() && std::ranges::includes(read, parts_in(earlier_, std::get<std::string>(port)));
    });
}

}  // namespace ibkit::report
