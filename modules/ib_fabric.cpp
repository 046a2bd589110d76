#include <filesystem>

#include "ansible/task.h"
#include "fabric/checks/cabling.h"
#include "fabric/checks/health.h"
#include "fabric/checks/manager_checks.h"
#include "fabric/checks/results.h"
#include "fabric/device_names.h"
#include "fabric/formats/cable_list.h"
#include "fabric/formats/ibnetdiscover.h"
#include "fabric/formats/topology_file.h"
#include "fabric/port_options.h"
#include "fabric/routing/forwarding.h"
#include "system/error.h"

namespace ibkit {
namespace {
using namespace fabric;
using std::chrono::seconds;

constexpr long kDay = 86'400;

ScanSettings read_scan_settings(const Options& options) {
    ScanSettings settings = read_port_options(options);
    settings.in_flight = options.number("in_flight", 1, 256).value_or(0);
    settings.in_flight_per_node = options.number("in_flight_per_node", 1, 256).value_or(0);
    settings.retries = options.number("retries", 0, 100).value_or(0);
    settings.reply_timeout = std::chrono::milliseconds(options.number("reply_timeout_ms", 1, 60'000).value_or(0));
    settings.deadline = seconds(options.number("scan_seconds", 1, kDay).value_or(0));
    settings.counters = options.flag("counters");
    const double pause = options.decimal("sample_seconds", 0, kDay);
    settings.second_sample_after = std::chrono::ceil<std::chrono::milliseconds>(std::chrono::duration<double>(pause));
    settings.deadline += std::chrono::ceil<seconds>(settings.second_sample_after);
    return settings;
}

CounterLimits read_limits(const Options& options) {
    constexpr long kMost = std::numeric_limits<long>::max();
    CounterLimits limits;
    for (const Options& item : options.items("counter_limits")) {
        const auto counter = from_word<Counter>(item.text("counter"));
        if (!counter) {
            const auto known = words_for(Counter{});
            throw Error(item.place(), ".counter is '", item.text("counter"), "', but must be one of ",
                        join({known.begin(), known.end()}), ".");
        }
        if (item.has("per_seconds") && !item.has("growth"))
            throw Error(item.place(), " has per_seconds, but no growth.");
        limits.push_back({*counter, item.number("growth", 0, kMost), item.number("per_seconds", 1, kMost),
                          item.text("severity") == "error" ? Severity::error : Severity::warning,
                          item.number("total", 0, kMost)});
    }
    return limits_with(limits);
}

std::vector<Acknowledgement> read_acknowledgements(const Options& options) {
    std::vector<Acknowledgement> all;
    for (const Options& item : options.items("acknowledged")) {
        const Acknowledgement known{item.optional_text("node"), item.number("port", 1, 254),
                                    item.optional_text("check"), item.optional_text("reason").value_or("known fault")};
        if (!known.node && (known.port || !known.check)) throw Error(item.place(), " needs a node, or only a check.");
        if (known.check && !has_item(names_of_checks(Check::of_scan), *known.check)) {
            throw Error(item.place(), ".check is '", *known.check, "', but must be one of ",
                        join(names_of_checks(Check::of_scan)), ".");
        }
        all.push_back(known);
    }
    return all;
}

std::optional<std::string> path_of(const Options& options, const char* name) {
    auto path = options.optional_text(name);
    if (!path) return std::nullopt;
    const char* home = std::getenv("HOME");
    if (path->starts_with("~/") && home != nullptr) path->replace(0, 1, home);
    return std::filesystem::absolute(*path).string();
}

void refuse_conflicts(const Options& options) {
    const auto is_set = [&](const char* name) {
        if (!options.has(name)) return false;
        const Json& value = options.raw(name);
        return value != false && value != 0 && value != "";
    };
    const auto refuse = [&](const char* mode, std::initializer_list<const char*> others, std::string_view why) {
        for (const char* other : others) {
            if (is_set(mode) && is_set(other))
                throw Error(mode, " and ", other, " do not go together: ", why, ". Drop one.");
        }
    };
    refuse("source", {"route", "forwarding_tables", "clear_counters", "sample_seconds", "wait_for_master"},
           "that takes a scan, not a file");
    refuse(
        "managers_only",
        {"expected", "snapshot", "cable_list", "topology_file", "since", "route", "clear_counters", "sample_seconds"},
        "that takes a whole scan");
    if (is_set("forwarding_tables") && !is_set("snapshot"))
        throw Error("forwarding_tables go into the snapshot, but snapshot is not set. Name a file.");
    for (const char* name : {"clear_counters", "sample_seconds", "since"}) {
        if (is_set(name) && !options.flag("counters")) throw Error(name, " needs the counters, but counters is false.");
    }
}

// Writing today's fabric over the plan would make its faults the plan.
void refuse_overwriting(const Options& options) {
    for (const char* output : {"snapshot", "cable_list", "topology_file"}) {
        const auto written = path_of(options, output);
        if (!written) continue;
        if (written->ends_with('/') || std::filesystem::is_directory(*written)) {
            throw Error(output, " is ", *written, ", which is a folder. Name a file in it.");
        }
        for (const char* other : {"source", "expected", "node_name_map", "since", "snapshot", "cable_list"}) {
            const auto read = path_of(options, other);
            const std::string_view role = std::string_view(other) == "since" ? "snapshot" : other;
            if (!read || role == output) continue;
            if (std::filesystem::weakly_canonical(*written) != std::filesystem::weakly_canonical(*read)) continue;
            throw Error(output, " would overwrite ", *read, ", which is also ", other, ". Choose another path.");
        }
    }
}

// The user's files, all read before the first packet is sent.
struct Inputs {
    explicit Inputs(const Task& task) {
        const auto load = [&](const char* option) -> std::optional<Topology> {
            const auto path = path_of(task.options, option);
            if (!path) return std::nullopt;
            auto file = parse_topology(read_saved_text(task.host, option, *path), cat(option, " ", *path));
            for (const auto& doubt : file.doubts)
                doubts.push_back(cat(option, " ", *path, " may be cut short: ", doubt));
            return std::move(file.topology);
        };
        if (const auto path = path_of(task.options, "node_name_map")) {
            name_map = parse_name_map(read_saved_text(task.host, "node_name_map", *path), cat("node_name_map ", *path));
        }
        if (const auto path = path_of(task.options, "since"); path && task.host.files.exists(*path)) {
            since.emplace(load("since").value_or(Topology{}));
            if (!since->taken_at) throw Error("since is ", *path, ", which is not the snapshot of a scan. Name one.");
        }
        if (auto planned = load("expected")) {
            if (!planned->unfinished.empty()) {
                throw Error("expected is the snapshot of a scan that could not finish. Take a new one.");
            }
            plan.emplace(std::move(*planned), name_map);
        }
        source = load("source");
    }

    NameMap name_map;
    std::optional<Baseline> since;
    std::optional<NamedFabric> plan;
    std::optional<Topology> source;
    Strings doubts;
};

void check_fabric(Assessment& assessment, const Inputs& inputs, const CounterLimits& limits) {
    if (inputs.since && assessment.topology.scanned_at && inputs.since->taken_at > assessment.topology.scanned_at) {
        throw Error("The snapshot in since is newer than the scan. Name an earlier one, or check this host's clock.");
    }
    for (const auto& doubt : inputs.doubts)
        assessment.add("source_incomplete", Severity::warning, doubt + ". Save it again.");
    if (inputs.plan) {
        compare_cabling(assessment, *inputs.plan);
    } else {
        assessment.leave_out("The cabling: no plan is given as expected.", SkipCause::no_cabling_plan);
    }
    check_health(assessment);
    check_counters(assessment, limits, inputs.since ? &*inputs.since : nullptr);
}

Route follow_route(Assessment& assessment, const ScanSettings& settings, const Options& ends) {
    const PortRef from = find_route_end(assessment.fabric, "route.from", ends.text("from"));
    const PortRef to = find_route_end(assessment.fabric, "route.to", ends.text("to"));
    Route route = trace_route(settings, assessment.topology, from, to);
    check_route(assessment, route, from, to);
    return route;
}

// Gives the ports that did not confirm it. The others are zero in the snapshot, for the next run to count from there.
Strings reset_counters(Task& task, const ScanSettings& settings, NamedFabric& fabric) {
    const auto ports = ports_with_errors(fabric.topology);
    std::vector<PortRef> refused;
    Step step{cat("reset the error counters of ", counted(ports.size(), "port")), "ports that have counted errors", "",
              "", [&] { refused = clear_counters(settings, fabric.topology, ports); }};
    for (size_t index = 0; index < std::min<size_t>(ports.size(), 200); ++index)
        step.before += fabric.names.end(ports[index]) + "\n";
    // The ports' confirmation is the read-back. A second scan would find new errors on a bad cable.
    Plan plan;
    if (!ports.empty()) plan.add(step);
    task.converge([&] { return std::exchange(plan, {}); });

    std::ranges::sort(refused);
    Strings names;
    for (const PortRef ref : ports) {
        Port& port = fabric.topology.port(ref);
        if (std::ranges::binary_search(refused, ref)) {
            names.push_back(fabric.names.end(ref));
        } else if (port.counters) {
            port.counters->values = {};
            port.earlier_counters.reset();
        }
    }
    task.result["cleared_ports"] = ports.size() - names.size();
    return names;
}

void write_files(Task& task, const Assessment& assessment, const std::vector<CableEnd>& cables,
                 const ForwardingTables& tables) {
    task.result["written"] = Json::array();
    const auto write = [&](const char* option, bool must_be_whole, const std::function<std::string()>& render) {
        const auto path = path_of(task.options, option);
        if (!path) return;
        if (must_be_whole && !assessment.topology.unfinished.empty()) {
            return task.warn(cat(*path, " was not written, since the scan could not finish."));
        }
        if (!task.check_mode) task.host.files.replace(*path, render());
        task.result["written"].push_back(*path);
    };
    write("snapshot", false, [&] {
        auto lists = snapshot_lists(assessment, cables);
        if (!tables.empty()) lists.push_back(as_snapshot_list(tables));
        return render_snapshot(assessment.topology, lists);
    });
    write("cable_list", true, [&] { return render_cable_list(assessment.topology, assessment.names); });
    write("topology_file", true, [&] { return render_node_records(assessment.topology); });
}

void fail_as_asked(const Task& task, const Assessment& assessment) {
    const Findings findings = assessment.findings();
    const std::string level = task.options.text("fail_on");
    if (findings.empty() || level == "never" || (level == "error" && findings[0].severity != Severity::error)) return;
    throw Error("The fabric has ", counted(findings.size(), "finding"), ". The worst: ", findings[0].message);
}

}  // namespace

void run_module(Task& task) {
    const Options& options = task.options;
    refuse_conflicts(options);
    refuse_overwriting(options);
    const ScanSettings settings = read_scan_settings(options);
    const CounterLimits limits = read_limits(options);
    auto known = read_acknowledgements(options);
    const Strings maintenance = read_device_names(options.raw("maintenance"), "maintenance");
    std::vector<Guid> managers;
    std::vector<std::vector<Guid>> manager_hosts;
    for (const Json& item : options.raw("managers")) {
        auto& ports = manager_hosts.emplace_back();
        for (const Json& guid : as_list(item)) ports.push_back(read_guid("managers", guid));
        managers.insert(managers.end(), ports.begin(), ports.end());
    }
    const seconds patience(options.number("wait_for_master", 0, kDay).value_or(0));
    const CableSettings cable_settings{options.text("cable_details") == "all",
                                       seconds(options.number("cable_details_seconds", 1, kDay).value_or(0)),
                                       options.decimal("max_bit_error_rate", 0, 1)};
    Inputs inputs(task);

    const bool live = !inputs.source;
    const bool managers_only = options.flag("managers_only");
    if (live && !managers_only && patience.count() > 0) wait_for_master(settings, managers, patience);
    NamedFabric fabric(inputs.source   ? std::move(*inputs.source)
                       : managers_only ? wait_for_master(settings, managers, patience)
                                       : scan(settings),
                       inputs.name_map);
    KnownDevices devices;
    devices.add(fabric.topology, fabric.names);
    if (inputs.plan) devices.add(inputs.plan->topology, inputs.plan->names);
    for (const auto& name : devices.resolve(maintenance)) known.push_back({name, {}, {}, "in maintenance"});
    task.result["unmatched_maintenance"] = devices.unmatched(maintenance);

    Assessment assessment(fabric);
    check_completeness(assessment);
    check_managers(assessment, ports_in_use(manager_hosts, fabric.topology));
    if (managers_only) {
        assessment.not_checked.emplace_back("All but the subnet managers: managers_only is set.");
        assessment.conclude(known);
        describe_verdict(task.result, assessment);
        return fail_as_asked(task, assessment);
    }

    check_fabric(assessment, inputs, limits);
    const auto route = options.has("route")
                           ? std::optional(follow_route(assessment, settings, Options(options.raw("route"))))
                           : std::nullopt;
    std::vector<CableEnd> cables;
    if (live && options.text("cable_details") != "never") {
        cables = check_cables(assessment, task.host.tools, cable_settings);
    } else {
        assessment.not_checked.push_back(
            cat("Bit error rates: ", live ? "cable_details is never." : "they take a scan."));
    }
    assessment.conclude(known);

    describe_verdict(task.result, assessment);
    describe_fabric(task.result, assessment, cables, limits);
    if (route) task.result["route"] = describe_route(assessment, *route);
    for (size_t index = 0; index < options.items("acknowledged").size(); ++index) {
        if (!known[index].used)
            task.warn(cat("acknowledged[", index, "] covers no finding. Remove it if the fault is mended."));
    }
    const Strings refused = options.flag("clear_counters") ? reset_counters(task, settings, fabric) : Strings();
    write_files(
        task, assessment, cables,
        options.flag("forwarding_tables") ? read_forwarding_tables(settings, fabric.topology) : ForwardingTables());
    if (!refused.empty())
        throw Error(some_of(refused), " did not confirm the reset of the counters. Run the task again.");
    fail_as_asked(task, assessment);
}

}  // namespace ibkit
