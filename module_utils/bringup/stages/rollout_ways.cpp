#include "bringup/stages/rollout_ways.h"

#include "bringup/fabrics.h"
#include "bringup/run_records.h"
#include "bringup/survey.h"
#include "fabric/device_names.h"
#include "system/error.h"

namespace ibkit::bringup {
namespace {

// The devices that the variables name, which must each go to the fabric that has them.
Strings named_devices(Job& job) {
    const Variables& variables = job.variables();
    const Json& options = variables["infiniband_rollout_options"];
    Strings names;
    for (const Json& given : {variables["mlnxos_switch_hostname"], variables["infiniband_in_band_adapters"],
                              options.contains("exclude") ? options["exclude"] : Json()}) {
        try {
            for (const auto& name : fabric::read_device_names(given.is_boolean() ? Json() : given, ""))
                add_once(names, name);
        } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the module refuses it, in its own words
        }
    }
    return names;
}

bool has_only_managers_fabric(Job& job) {
    const auto ports = linked_ports(job);
    if (count_fabrics(job) != 1 || ports.empty() || ports.front().host != job.state.manager) return false;
    const Fabric* fabric = fabric_with_port(job, ports.front().guid);
    if (fabric == nullptr) return false;
    const std::set<std::string> known(fabric->ports.begin(), fabric->ports.end());
    return std::ranges::all_of(ports, [&](const ScanPort& port) { return known.contains(port.guid); });
}

// Unless another is noted, the manager host has done the rollouts on each fabric that it has a port for.
std::string burner_of(Job& job, const Fabric& fabric) {
    if (!fabric.burner.empty()) return fabric.burner;
    const ClusterHost& manager = job.cluster.host(job.state.manager);
    const Strings guids = manager.infiniband_guids();
    const bool is_cut_off = fabric.number == 1 && !guids.empty() && manager.linked_ports().empty();
    const bool was_on_it = std::ranges::any_of(guids, [&](const auto& guid) { return has_item(fabric.ports, guid); });
    return is_cut_off || was_on_it ? manager.name : "";
}

}  // namespace

RolloutWay managers_way(Job& job) {
    RolloutWay way{1, {job.state.manager}};
    if (names_own_port(job)) return way;
    way.from.guid = job.state.scan_guid;
    for (const ScanPort& port : way.from.guid.empty() ? linked_ports(job) : std::vector<ScanPort>()) {
        if (port.host == job.state.manager && way.from.guid.empty()) way.from = port;
    }
    if (const Fabric* fabric = fabric_with_port(job, way.from.guid)) way.fabric = fabric->number;
    return way;
}

std::string find_rollout_ways(Job& job, Strings& left_out) {
    auto& ways = job.state.rollout_ways = {managers_way(job)};
    if (!job.variables().is_on("infiniband_scan_fabric") || names_own_port(job) || has_only_managers_fabric(job))
        return "";
    const Strings names = named_devices(job);
    const Survey survey = survey_fabrics(job, Scan::extent, names);
    if (survey.scans.empty()) return "";  // the modules say why
    ways.clear();
    for (const Scanned& scan : survey.scans) {
        RolloutWay& way = ways.emplace_back(RolloutWay{scan.fabric, scan.from, scan.result.has("master"), names});
        const Strings unmatched = scan.result.texts("unmatched_maintenance");
        std::erase_if(way.names, [&](const std::string& name) { return has_item(unmatched, name); });
    }
    for (const Fabric& fabric : job.state.fabrics) {
        const std::string burner = fabric.ports.empty() ? "" : burner_of(job, fabric);
        if (burner == fabric.way.host || has_item(job.settings.maintenance, burner)) continue;
        if (burner != job.state.manager && !job.cluster.has(burner)) continue;
        return cat("No device was written, since ", burner, " cannot reach fabric ", fabric.number,
                   " in this run, and only it knows whether all devices came back from their last restart. Mend its ",
                   "link, or make sure that the fabric is whole and put it in infiniband_maintenance.");
    }
    for (const Unreached& group : survey.unreached) {
        if (!group.ports.empty())
            left_out.push_back(cat("Firmware behind ", group.ports[0].text(), ": no scan reached that port."));
    }
    return "";
}

void note_burners(Job& job) {
    bool is_news = false;
    for (const RolloutWay& way : job.state.rollout_ways) {
        is_news |= way.from.host != job.state.manager || way.fabric != 1;
        if (way.from.host != job.state.manager) fabric_numbered(job, way.fabric).burner = way.from.host;
    }
    if (is_news) store_on_manager(job, {});
}

void release_burners(Job& job) {
    for (const RolloutWay& way : job.state.rollout_ways) {
        if (way.has_master && !job.state.fabrics.empty()) fabric_numbered(job, way.fabric).burner.clear();
    }
}

}  // namespace ibkit::bringup
