#include "fabric/task/request.h"

#include "fabric/device_names.h"
#include "fabric/port_options.h"
#include "fabric/task/paths.h"
#include "system/error.h"

namespace ibkit::fabric {
namespace {

using std::chrono::seconds;

constexpr long kDay = 86'400;

ScanSettings read_scan_settings(const IbFabricOptions& options, bool check_mode) {
    ScanSettings settings = read_port_options(options, check_mode);
    settings.in_flight = options.within(options.in_flight, 1, 256);
    settings.in_flight_per_node = options.within(options.in_flight_per_node, 1, 256);
    settings.retries = options.within(options.retries, 0, 100);
    settings.reply_timeout = std::chrono::milliseconds(options.within(options.reply_timeout_ms, 1, 60'000));
    settings.deadline = seconds(options.within(options.scan_seconds, 1, kDay));
    settings.counters = options.counters;
    const double pause = options.within(options.sample_seconds, 0.0, double{kDay});
    settings.second_sample_after = std::chrono::ceil<std::chrono::milliseconds>(std::chrono::duration<double>(pause));
    settings.deadline += std::chrono::ceil<seconds>(settings.second_sample_after);
    return settings;
}

CounterLimits read_limits(const IbFabricOptions& options) {
    constexpr long kMost = std::numeric_limits<long>::max();
    CounterLimits limits;
    for (const auto& item : options.counter_limits) {
        const auto counter = from_name<Counter>(item.counter);
        if (!counter) {
            const auto known = names_of(Counter{});
            throw Error(item.place(), ".counter is '", item.counter, "', but must be one of ",
                        join({known.begin(), known.end()}), ".");
        }
        if (item.per_seconds && !item.growth) throw Error(item.place(), " has per_seconds, but no growth.");
        limits.push_back({*counter, item.within(item.growth, 0, kMost), item.within(item.per_seconds, 1, kMost),
                          item.severity == "error" ? Severity::error : Severity::warning,
                          item.within(item.total, 0, kMost)});
    }
    if (options.steady_links) {
        std::erase_if(limits, [](const CounterLimit& limit) { return limit.counter == Counter::link_downed; });
        limits.push_back({.counter = Counter::link_downed, .growth = 0, .per_seconds = {}, .total = {}});
        limits.back().is_of_flaps = true;
    }
    return limits_with(limits);
}

std::vector<Acknowledgement> read_acknowledgements(const IbFabricOptions& options) {
    std::vector<Acknowledgement> all;
    for (const auto& item : options.acknowledged) {
        const Acknowledgement known{item.node, item.within(item.port, 1, 254), item.check,
                                    item.reason.value_or("known fault")};
        if (!known.node && (known.port || !known.check)) throw Error(item.place(), " needs a node, or only a check.");
        if (known.check && !has_item(names_of_checks(Check::of_scan), *known.check)) {
            throw Error(item.place(), ".check is '", *known.check, "', but must be one of ",
                        join(names_of_checks(Check::of_scan)), ".");
        }
        all.push_back(known);
    }
    return all;
}

// An option's name, if it is set: not absent, empty, false or 0.
template <typename Value>
std::optional<std::string> name_if_set(const IbFabricOptions& options, const Value& member) {
    return static_cast<bool>(member) ? std::optional(options.place_of(member)) : std::nullopt;
}

template <typename... Values>
std::optional<std::string> first_set(const IbFabricOptions& options, const Values&... members) {
    std::optional<std::string> name;
    (void)((name = name_if_set(options, members)) || ...);
    return name;
}

void refuse_conflicts(const IbFabricOptions& options) {
    const auto refuse = [&](const auto& mode, std::string_view why, const auto&... others) {
        const auto name = name_if_set(options, mode);
        const auto other = first_set(options, others...);
        if (name && other) throw Error(*name, " and ", *other, " do not go together: ", why, ". Drop one.");
    };
    refuse(options.source, "that takes a scan, not a file", options.route, options.forwarding_tables,
           options.clear_counters, options.sample_seconds, options.wait_for_master);
    refuse(options.managers_only, "that takes a whole scan", options.expected, options.snapshot, options.cable_list,
           options.cable_inventory, options.topology_file, options.since, options.history, options.route,
           options.clear_counters, options.sample_seconds);
    refuse(options.links_restarted, "a scan with since judges the links that went down", options.since);
    if (options.forwarding_tables && !options.snapshot)
        throw Error("forwarding_tables go into the snapshot, but snapshot is not set. Name a file.");
    if (options.cable_inventory && options.cable_details == "never")
        throw Error("cable_inventory needs the cables to be read, but cable_details is never. Drop one.");
    const auto name = first_set(options, options.clear_counters, options.sample_seconds);
    if (name && !options.counters) throw Error(*name, " needs the counters, but counters is false.");
}

}  // namespace

Request read_request(const IbFabricOptions& options, bool check_mode) {
    refuse_conflicts(options);
    refuse_overwriting(options);
    Request request;
    request.scan = read_scan_settings(options, check_mode);
    request.limits = read_limits(options);
    request.acknowledged = read_acknowledgements(options);
    request.maintenance = read_device_names(options.maintenance, "maintenance");
    request.accept_removed = read_device_names(options.accept_removed, "accept_removed");
    request.accept_mended = read_device_names(options.accept_mended, "accept_mended");
    for (const Json& item : options.managers) {
        auto& ports = request.managers.hosts.emplace_back();
        for (const Json& guid : as_list(item)) ports.push_back(read_guid("managers", guid));
    }
    request.managers.of_several_fabrics = options.one_of_several == true;
    request.master_timeout = seconds(options.within(options.wait_for_master, 0, kDay));
    request.cables = {options.cable_details != "never", options.cable_details == "all",
                      seconds(options.within(options.cable_details_seconds, 1, kDay)),
                      options.within(options.max_bit_error_rate, 0, 1)};
    return request;
}

}  // namespace ibkit::fabric
