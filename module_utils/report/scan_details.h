#pragma once

#include <map>

#include "ansible/json.h"
#include "system/text.h"

// What only a scan's snapshot tells: its routes, its cables, and how much it looked at.
namespace ibkit::report {

struct RouteSummary {
    uint64_t pairs = 0, missing_pairs = 0;
    std::map<std::string, uint64_t> hops;  // pairs by the cables that they cross
    std::string credit_loops;              // none, found or not checked
    std::optional<double> bisection_gbps, oversubscription;
};
// Throws Json::exception.
RouteSummary read_route_summary(const Json& stored);
Json as_json(const RouteSummary& routes);
// "pairs: 56, without a route: 0, ..."
std::string in_brief(const RouteSummary& routes);

struct ScanDetails {  // NOLINT(bugprone-exception-escape): a null Json allocates nothing
    std::optional<RouteSummary> routes;
    Strings counters_unread;                       // the nodes that did not tell their counters, if others did
    std::map<std::string, Strings> switch_health;  // by switch: its parts that were read
    Json history;                                  // the links' past, as the snapshot has it; null without one
    std::string inventory;                         // as CSV; empty if no cable was read
};

struct PlugModel {
    std::optional<std::string> vendor, part_number, type;
    std::optional<float> length_m;
    std::optional<std::string> firmware;

    auto operator<=>(const PlugModel&) const = default;
};
Json as_json(const PlugModel& model);

// One end of a cable. A large fabric has tens of thousands, so each is a short list in the report.
struct PlugReading {
    size_t node = 0;  // index into the map's
    int port = 0;
    size_t model = 0;
    std::optional<std::string> serial_number;
    std::optional<float> temperature, lowest_rx_power_dbm;
    std::optional<double> raw_ber, effective_ber, symbol_ber, judged_ber, ber_limit;

    // The positions in that list.
    enum Column : uint8_t { kNode = 0, kTemperature = 4, kEffective = 7, kJudged = 9 };
};
Json as_json(const PlugReading& reading);

}  // namespace ibkit::report
