#include "bringup/stages/rollout_ways.h"

#include "bringup/fabrics.h"
#include "bringup/survey.h"
#include "fabric/device_names.h"
#include "fabric/vocabulary.h"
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
    if (fabric == nullptr || fabric->number != 1) return false;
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

// Why `host` may not carry on where `burner` has left off, if that is so.
std::string objection_to(Job& job, const std::string& host, int fabric, const std::string& burner) {
    if (burner == host || has_item(job.settings.maintenance, burner)) return "";
    if (burner != job.state.manager && !job.cluster.has(burner)) return "";
    return cat("No device was written, since ", burner, " cannot reach fabric ", fabric,
               " in this run, and only it knows whether all devices came back from their last restart. ",
               names_own_port(job) ? "Name no port in infiniband_fabric_options" : "Mend its link",
               ", or make sure that the fabric is whole and put it in infiniband_maintenance.");
}

bool is_asked_for(Job& job, int fabric) {
    const Json& asked = job.variables()["infiniband_firmware_fabrics"];
    const auto means_it = [&](const Json& item) {
        return plain_text(item) == "all" || plain_text(item) == cat(fabric);
    };
    return fabric == 1 || std::any_of(asked.begin(), asked.end(), means_it);
}

bool has_our_master(Job& job, const ModuleResult& scan) {
    if (!scan.has("master")) return false;
    const std::string guid = plain_text(scan["master"].at("guid"));
    return has_item(job.state.managers_ports, guid) || std::ranges::any_of(job.cluster.members(), [&](auto& member) {
               return has_item(job.cluster.host(member.name).infiniband_guids(), guid);
           });
}

// Empty if the manager host has no such port.
std::string guid_of_named_port(Job& job) {
    const Json named = fabric_access(job, {job.state.manager});
    const auto fits = [&](const char* key, const std::string& value) {
        return !named.contains(key) || named[key].is_null() || plain_text(named[key]) == value;
    };
    const auto guid = fabric::parse_guid(plain_text(named.value("guid", Json(""))));
    for (const PortFacts& port : job.cluster.host(job.state.manager).ports()) {
        if (port.has_link() && fits("device", port.place.device) && fits("port", cat(port.place.port)) &&
            (!guid || guid == fabric::parse_guid(port.guid)))
            return port.guid;
    }
    return "";
}

}  // namespace

RolloutWay managers_way(Job& job) {
    RolloutWay way{1, {job.state.manager}};
    const bool is_named = names_own_port(job);
    if (!is_named) way.from.guid = job.state.scan_guid;
    for (const ScanPort& port : !is_named && way.from.guid.empty() ? linked_ports(job) : std::vector<ScanPort>()) {
        if (port.host == job.state.manager && way.from.guid.empty()) way.from = port;
    }
    if (const Fabric* fabric = fabric_with_port(job, is_named ? guid_of_named_port(job) : way.from.guid))
        way.fabric = fabric->number;
    way.is_ours = is_named || !job.state.scan_guid.empty() || is_asked_for(job, way.fabric);
    return way;
}

std::string find_rollout_ways(Job& job, Strings& left_out) {
    auto& ways = job.state.rollout_ways = {managers_way(job)};
    const bool is_only_way =
        !job.variables().is_on("infiniband_scan_fabric") || names_own_port(job) || has_only_managers_fabric(job);
    const Strings names = named_devices(job);
    const Survey survey = is_only_way ? Survey() : survey_fabrics(job, Scan::extent, names);
    if (survey.scans.empty()) {  // if they have failed, the modules say why
        const auto known = std::ranges::find(job.state.fabrics, ways[0].fabric, &Fabric::number);
        return known == job.state.fabrics.end() ? ""
                                                : objection_to(job, job.state.manager, known->number, known->burner);
    }
    ways.clear();
    for (const Scanned& scan : survey.scans) {
        RolloutWay& way = ways.emplace_back(RolloutWay{scan.fabric, scan.from, scan.result.has("master"), names});
        way.is_ours = is_asked_for(job, scan.fabric) || has_our_master(job, scan.result);
        const Strings unmatched = scan.result.texts("unmatched_maintenance");
        std::erase_if(way.names, [&](const std::string& name) { return has_item(unmatched, name); });
    }
    for (const Fabric& fabric : job.state.fabrics) {
        const auto is_spared = [&](const RolloutWay& way) {
            return way.fabric == fabric.number && !way.is_ours && way.names.empty();
        };
        if (fabric.ports.empty() || std::ranges::any_of(ways, is_spared)) continue;
        if (std::string why = objection_to(job, fabric.way.host, fabric.number, burner_of(job, fabric)); !why.empty())
            return why;
    }
    for (const Unreached& group : survey.unreached) {
        if (!group.ports.empty())
            left_out.push_back(cat("Firmware behind ", group.ports[0].text(), ": no scan reached that port."));
    }
    return "";
}

void note_burner(Job& job, RolloutWay& way) {
    if (std::exchange(way.is_begun, true) || job.state.fabrics.empty()) return;
    fabric_numbered(job, way.fabric).burner = way.from.host == job.state.manager ? "" : way.from.host;
    keep_fabrics_for_all_runs(job);
}

void release_burners(Job& job) {
    bool is_news = false;
    for (const RolloutWay& way : job.state.rollout_ways) {
        if (!way.is_begun || !way.has_master || way.from.host == job.state.manager) continue;
        fabric_numbered(job, way.fabric).burner.clear();
        is_news = true;
    }
    if (is_news) keep_fabrics_for_all_runs(job);
}

}  // namespace ibkit::bringup
