#include "fabric/physical/stored_readings.h"

#include <cmath>

#include "ansible/json.h"
#include "fabric/untrusted_text.h"
#include "results/enum_names.h"
#include "system/error.h"

namespace ibkit::fabric {
namespace {

Json stored(const std::optional<float>& value) {
    return value ? compact_number(std::round(double{*value} * 1000) / 1000) : Json();
}

Json stored(const std::vector<std::optional<float>>& values) {
    Json list;
    for (const auto& value : values) list.push_back(stored(value));
    return list;
}

template <typename Value>
Json stored(const std::optional<Value>& value) {
    if constexpr (std::is_enum_v<Value>) {
        return value ? Json(name_of(*value)) : Json();
    } else {
        return or_null(value);
    }
}

template <typename Whole>
Whole whole_number(const Json& json) {
    if (!json.is_number_unsigned() || json.get<uint64_t>() > std::numeric_limits<Whole>::max())
        throw Error(excerpt(to_text(json)), " is not a number that can stand here");
    return json.get<Whole>();
}

template <typename Value>
void restore(const Json& json, std::optional<Value>& value) {
    if (json.is_null()) return;
    if constexpr (std::is_enum_v<Value>) {
        value = from_name<Value>(json.get<std::string>());
    } else if constexpr (std::is_same_v<Value, std::string>) {
        value = printable(from_printable(json.get<std::string>()).substr(0, 64));
    } else if constexpr (std::is_integral_v<Value>) {
        value = whole_number<Value>(json);
    } else {
        value = static_cast<Value>(std::clamp(json.get<double>(), -1e12, 1e12));
    }
}

void restore(const Json& json, std::vector<std::optional<float>>& values) {
    for (const Json& value : json) restore(value, values.emplace_back());
}

// The keys, once for both directions.
template <typename End, typename Visit>
void visit_end(End& end, const Visit& visit) {
    visit("vendor", end.vendor);
    visit("part_number", end.part_number);
    visit("serial_number", end.serial_number);
    visit("firmware", end.firmware);
    visit("type", end.type);
    visit("length_m", end.length_m);
    visit("temperature", end.temperature);
    visit("temperature_limit", end.highest_temperature);
    visit("rx_power_dbm", end.received.lanes);
    visit("rx_low", end.received.low);
    visit("rx_high", end.received.high);
    visit("tx_power_dbm", end.sent.lanes);
    visit("tx_low", end.sent.low);
    visit("tx_high", end.sent.high);
    visit("seconds", end.seconds);
    visit("raw_ber", end.raw_ber);
    visit("effective_ber", end.effective_ber);
    visit("symbol_ber", end.symbol_ber);
    visit("judged_ber", end.judged_ber);
    visit("ber_limit", end.ber_limit);
}

template <typename Health, typename Visit>
void visit_health(Health& health, const Visit& visit) {
    visit("temperature", health.temperature);
    visit("temperature_limit", health.highest_temperature);
    visit("slow_fans", health.slow_fans);
    visit("fast_fans", health.fast_fans);
}

auto writer_to(Json& json) {
    return [&json](const char* key, const auto& field) {
        if (Json value = stored(field); !value.is_null()) json[key] = std::move(value);
    };
}

auto reader_of(const Json& json) {
    return [&json](const char* key, auto& field) {
        if (const auto found = json.find(key); found != json.end()) restore(*found, field);
    };
}

void store_counts(const ErrorCounts& counts, Json& json) {
    json["bits"] = counts.bits;
    json["symbol_errors"] = counts.symbol_errors;
    json["effective_errors"] = counts.effective_errors;
}

bool has_value(const Json& json, const char* key) { return json.contains(key) && !json[key].is_null(); }

std::optional<ErrorCounts> counts_in(const Json& json) {
    if (!has_value(json, "bits")) return std::nullopt;
    const auto count = [&](const char* key) { return has_value(json, key) ? whole_number<uint64_t>(json[key]) : 0; };
    return ErrorCounts{count("bits"), count("symbol_errors"), count("effective_errors")};
}

void restore_end(const Json& json, CableEnd& end) {
    end.port = {whole_number<uint32_t>(json.at("at").at(0)), whole_number<uint8_t>(json.at("at").at(1))};
    visit_end(end, reader_of(json));
    end.counts = counts_in(json);
    if (json.contains("earlier")) end.earlier_counts = counts_in(json["earlier"]);
    if (has_value(json, "link_downs")) end.link_downs = whole_number<uint32_t>(json["link_downs"]);
}

void restore_health(const Json& json, SwitchHealth& health) {
    health.node = whole_number<uint32_t>(json.at("at").at(0));
    visit_health(health, reader_of(json));
    for (const Json& name : json.value("supplies", Json::array()))
        health.supplies.push_back(from_name<Supply>(name.get<std::string>()).value_or(Supply::absent));
}

}  // namespace

Json in_brief(const CableEnd& end, const Names& names) {
    return {{"node", names.label(end.port.node)},         {"port", end.port.port},
            {"part_number", stored(end.part_number)},     {"serial_number", stored(end.serial_number)},
            {"temperature", stored(end.temperature)},     {"raw_ber", stored(end.raw_ber)},
            {"effective_ber", stored(end.effective_ber)}, {"symbol_ber", stored(end.symbol_ber)}};
}

Json in_full(const CableEnd& end, const Names& names) {
    Json json = in_brief(end, names);
    json["at"] = Json::array({end.port.node, end.port.port});
    visit_end(end, writer_to(json));
    if (end.counts) store_counts(*end.counts, json);
    if (end.earlier_counts) store_counts(*end.earlier_counts, json["earlier"]);
    if (end.link_downs != 0) json["link_downs"] = end.link_downs;
    return json;
}

Json in_full(const SwitchHealth& health, const Names& names) {
    Json json{{"node", names.label(health.node)}, {"at", Json::array({health.node, 0})}};
    visit_health(health, writer_to(json));
    for (const Supply supply : health.supplies) json["supplies"].push_back(name_of(supply));
    return json;
}

void read_stored_reading(const std::string& key, const Json& item, Topology& topology) {
    // The first release stored its readings only for people.
    if ((key != kCablesKey && key != kSwitchHealthKey) || !item.contains("at")) return;
    if (!topology.physical) topology.physical = std::make_shared<PhysicalLayer>();
    if (key == kCablesKey) return restore_end(item, topology.physical->ends.emplace_back());
    restore_health(item, topology.physical->switches.emplace_back());
}

bool settle_stored_readings(Topology& topology) {
    if (!topology.physical) return true;
    PhysicalLayer& layer = *topology.physical;
    layer.put_in_order();
    const size_t nodes = topology.nodes.size();
    const auto is_there = [&](const CableEnd& end) {
        return end.port.node < nodes && topology.node(end.port).find_port(end.port.port) != nullptr;
    };
    return std::ranges::all_of(layer.ends, is_there) &&
           std::ranges::all_of(layer.switches, [&](const SwitchHealth& health) { return health.node < nodes; });
}

}  // namespace ibkit::fabric
