// What the hosts that have scanned get for the command ibkit.
#include <span>

#include "bringup/fabrics.h"
#include "bringup/survey.h"
#include "results/module_results.h"

namespace ibkit::bringup {
namespace {

// Only these, so that the command writes nothing, changes nothing and has no secret.
constexpr std::array kOptionsOfAllFabrics{"expected",
                                          "node_name_map",
                                          "host_ports",
                                          "acknowledged",
                                          "maintenance",
                                          "exclude",
                                          "counters",
                                          "counter_limits",
                                          "cable_details",
                                          "cable_details_seconds",
                                          "max_bit_error_rate",
                                          "in_flight",
                                          "in_flight_per_node",
                                          "retries",
                                          "reply_timeout_ms",
                                          "scan_seconds",
                                          "routing"};
constexpr std::array kOptionsOfOneFabric{"device", "port", "guid", "managers", "partition_config"};

Json only_options(Json& options, std::span<const char* const> names) {
    Json kept = Json::object();
    for (const char* name : names) {
        if (!options[name].is_null()) kept[name] = std::move(options[name]);
    }
    return kept;
}

// The planner misses a part of the plan that is on no fabric. With one fabric, the command can do so by itself.
bool may_have_other_fabrics(Job& job, const Json& options) {
    if (names_own_port(job)) return options.value("one_of_several", Json()) == true;
    const auto is_of_a_part = [](const Json& item) {
        return item.is_object() && item.value("check", Json()) == "plan_part_missing";
    };
    return count_fabrics(job) > 1 || job.state.has_unreached || job.settings.is_partial ||
           std::ranges::any_of(as_list(options.at("acknowledged")), is_of_a_part);
}

Json last_scan_of(Job& job, const std::vector<const Scanned*>& scans) {
    Json last{{"run", job.state.run}, {"has_m_key", false}};
    for (const Scanned* scan : scans) {
        Json options = whole_scan_options(job, scan->fabric, scan->from);
        if (!last.contains("options")) {
            const bool is_one_of_several = may_have_other_fabrics(job, options);
            last["options"] = only_options(options, kOptionsOfAllFabrics);
            last["options"]["one_of_several"] = is_one_of_several;
            last["has_m_key"] = !options["m_key"].is_null();
        }
        last["fabrics"].push_back({{"number", scan->fabric}, {"options", only_options(options, kOptionsOfOneFabric)}});
    }
    return last;
}

// A stage by itself only looks at the fabric, and a host outside the run is never changed.
Json installation_on(Job& job, const ClusterHost& host) {
    if (!job.settings.report_follows() || !job.cluster.is(host.name, Standing::in_run) ||
        host.variables.values.empty() || host.variables["infiniband_install_command"] == false)
        return {{"install", false}};
    Json options = host.variables.as_options({{"path", "infiniband_command_path"}});
    options["host_options"] = host_check_options(host);
    return options;
}

// Check mode predicts the same ones after each scan.
void add_new_changes(Changes& changes, const ModuleResult& result) {
    for (const Change& change : read_changes(result.json)) {
        if (!has_item(changes, change)) changes.push_back(change);
    }
}

}  // namespace

void leave_for_command(Job& job, const Survey& survey) {
    if (job.settings.is_nightly()) return;
    std::map<std::string, std::vector<const Scanned*>> by_host;
    for (const Scanned& scan : survey.scans) by_host[scan.from.host].push_back(&scan);
    for (const auto& [name, scans] : by_host) {
        ClusterHost& host = job.cluster.host(name);
        ModuleResult result = job.upload(name, {"infiniband_node_name_map", "infiniband_expected_topology"});
        if (!result.failed()) {
            Json options = installation_on(job, host);
            options["scan"] = last_scan_of(job, scans);
            result = job.on_host(name, {"ibkit", options});
        }
        if (result.failed()) job.warn(cat("The command ibkit on ", name, " is not up to date. ", result.message()));
        if (Record* configured = host.find("configure")) add_new_changes(configured->data.changes, result);
    }
}

}  // namespace ibkit::bringup
