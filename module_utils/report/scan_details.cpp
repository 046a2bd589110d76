#include "report/scan_details.h"

#include <cmath>

#include "fabric/physical/inventory.h"

namespace ibkit::report {
namespace {

std::optional<double> number_at(const Json& object, const char* key) {
    return object.value(key, Json()).is_null() ? std::nullopt : std::optional<double>(object[key]);
}

Json in_hundredths(std::optional<float> number) {
    return number ? compact_number(std::round(double{*number} * 100) / 100) : Json();
}

Json in_two_digits(std::optional<double> rate) {
    return rate ? compact_number(parse_decimal(fabric::scientific(*rate))) : Json();
}

}  // namespace

RouteSummary read_route_summary(const Json& stored) {
    return {stored.at("pairs"),        stored.at("missing_pairs"),          stored.at("hops"),
            stored.at("credit_loops"), number_at(stored, "bisection_gbps"), number_at(stored, "oversubscription")};
}

Json as_json(const RouteSummary& routes) {
    return {{"pairs", routes.pairs},
            {"missing_pairs", routes.missing_pairs},
            {"hops", routes.hops},
            {"credit_loops", routes.credit_loops},
            {"bisection_gbps", compact_number(routes.bisection_gbps)},
            {"oversubscription", compact_number(routes.oversubscription)}};
}

std::string in_brief(const RouteSummary& routes) {
    return cat("pairs: ", routes.pairs, ", without a route: ", routes.missing_pairs,
               ", credit loops: ", routes.credit_loops,
               routes.bisection_gbps ? cat(", bisection bandwidth: ", fixed(*routes.bisection_gbps, 0), " Gb/s") : "");
}

Json as_json(const PlugModel& model) {
    return {{"vendor", or_null(model.vendor)},
            {"part_number", or_null(model.part_number)},
            {"type", or_null(model.type)},
            {"length_m", in_hundredths(model.length_m)},
            {"firmware", or_null(model.firmware)}};
}

Json as_json(const PlugReading& reading) {
    return Json::array({reading.node, reading.port, reading.model, or_null(reading.serial_number),
                        in_hundredths(reading.temperature), in_hundredths(reading.lowest_rx_power_dbm),
                        in_two_digits(reading.raw_ber), in_two_digits(reading.effective_ber),
                        in_two_digits(reading.symbol_ber), in_two_digits(reading.judged_ber),
                        in_two_digits(reading.ber_limit)});
}

}  // namespace ibkit::report
