#include "bringup/scan.h"

#include "fabric/device_names.h"
#include "results/module_results.h"

namespace ibkit::bringup {
namespace {

constexpr std::array kPortChoice{"device", "port", "guid"};

Json own_options(Job& job) {
    const Json own = job.variable_of(job.state.manager, "infiniband_fabric_options");
    return own.is_null() ? Json::object() : own;
}

// Each fabric needs its own baseline for the counters, and a partial run must not replace the whole cluster's.
std::string scan_folder(const Json& own, bool is_partial) {
    std::string folder = "/var/lib/ibkit/fabric";
    for (const char* name : kPortChoice) {
        if (!own.contains(name)) continue;
        folder += '_';
        for (const unsigned char letter : plain_text(own[name])) folder += std::isalnum(letter) != 0 ? letter : '_';
    }
    return is_partial ? folder + "/partial" : folder;
}

// With some of the managers' ports unknown, the master might be taken for a stranger.
Json managers_ports(Job& job) {
    Json hosts = Json::array();
    for (const auto& name : job.settings.subnet_managers) {
        if (job.cluster.host(name).infiniband_guids().empty()) return nullptr;
        hosts.push_back(job.cluster.host(name).infiniband_guids());
    }
    return hosts;
}

Json scan_options(Job& job, Scan kind) {
    Json own = own_options(job);
    const std::string folder = scan_folder(own, job.settings.is_partial && kind != Scan::last_names);
    const auto drop = [&](std::initializer_list<const char*> names) {
        for (const char* name : names) own.erase(name);
    };
    const bool is_whole = kind == Scan::discover || kind == Scan::health;
    if (job.settings.is_nightly()) drop({"clear_counters"});  // it changes nothing, whatever a bring-up is asked to
    if (!is_whole)
        drop({"sample_seconds", "clear_counters", "route", "snapshot", "cable_list", "topology_file", "since"});

    Json options = fabric_access(job);
    options["acknowledged"] = job.variables()["infiniband_acknowledged"];
    options["managers"] = managers_ports(job);
    if (const auto names = job.state.uploads.find("infiniband_node_name_map"); names != job.state.uploads.end())
        options["node_name_map"] = names->second;
    const bool counts = own.value("counters", Json(true)) != false;
    if (is_whole) {
        options.update({{"snapshot", folder + "/fabric.json"},
                        {"cable_list", folder + "/found-cables.csv"},
                        {"topology_file", folder + "/found-topology.txt"}});
        if (const auto plan = job.state.uploads.find("infiniband_expected_topology"); plan != job.state.uploads.end())
            options["expected"] = plan->second;
        if (kind == Scan::health && counts) options["since"] = options["snapshot"];
    } else if (kind == Scan::master) {
        const long wait = job.settings.check_mode ? 0 : job.variables().number("infiniband_link_timeout");
        options.update({{"managers_only", true}, {"wait_for_master", wait}});
    } else if (kind == Scan::before_load) {
        options.update({{"snapshot", folder + "/routes.json"}, {"forwarding_tables", true}});
    } else if (kind == Scan::after_load) {
        if (counts) options["since"] = folder + "/routes.json";
    } else {
        own.update({{"counters", false}, {"cable_details", "never"}, {"maintenance", job.state.unplaced_maintenance}});
        if (kind == Scan::last_names) own["source"] = folder + "/fabric.json";
    }
    if (kind != Scan::names && kind != Scan::last_names) drop({"maintenance"});
    options.update(own);
    options["fail_on"] = "never";
    return options;
}

}  // namespace

Json fabric_access(Job& job) {
    const Json own = own_options(job);
    Json options = Json::object();
    const Strings& managers = job.settings.subnet_managers;
    const Json opensm = managers.empty() ? job.variables()["infiniband_opensm_options"]
                                         : job.variable_of(managers.front(), "infiniband_opensm_options");
    if (opensm.contains("m_key")) options["m_key"] = opensm["m_key"];
    const bool names_port = std::ranges::any_of(kPortChoice, [&](const char* name) { return own.contains(name); });
    if (!names_port && !job.state.scan_guid.empty()) options["guid"] = job.state.scan_guid;
    for (const char* name : {"device", "port", "guid", "m_key"}) {
        if (own.contains(name)) options[name] = own[name];
    }
    options["maintenance"] = job.settings.maintenance;
    return options;
}

Json plan_as_source(Job& job) {
    const std::string plan = job.local_path(job.variables().text("infiniband_expected_topology"));
    if (plan.empty()) return nullptr;
    return {{"source", plan},
            {"node_name_map", job.local_path(job.variables().text("infiniband_node_name_map"))},
            {"maintenance", job.state.unplaced_maintenance},
            {"fail_on", "never"}};
}

void download(Job& job, const Strings& files, const std::string& folder, bool optional) {
    if (files.empty() || job.settings.check_mode || !job.state.uses_manager) return;
    Strings inputs;
    for (const char* name : {"infiniband_expected_topology", "infiniband_node_name_map"}) {
        if (job.variables().is_on(name)) inputs.push_back(job.local_path(job.variables().text(name)));
    }
    job.on_manager({"download", {{"files", files}, {"dest", folder}, {"keep", inputs}, {"optional", optional}}});
}

ModuleResult scan_fabric(Job& job, Scan kind) {
    if (!job.state.uses_manager) return {{{"failed", true}, {"msg", "No host of this run can scan it."}}};
    std::vector<const char*> inputs{"infiniband_node_name_map"};
    if (kind == Scan::discover || kind == Scan::health) inputs.push_back("infiniband_expected_topology");
    if (ModuleResult sent = job.upload(inputs); sent.failed()) return sent;
    ModuleResult scan =
        job.on_manager({"ib_fabric", scan_options(job, kind), kind == Scan::names || kind == Scan::last_names});
    download(job, scan.texts("written"),
             cat(job.settings.report_folder, kind == Scan::before_load ? "/performance" : ""));
    return scan;
}

void record_scan(Job& job, const std::string& stage, Scan kind) {
    if (!job.variables().is_on("infiniband_scan_fabric") || (kind != Scan::master && job.lacks_master())) return;
    const ModuleResult scan = scan_fabric(job, kind);
    Record& record = job.new_fabric_record(stage);
    record.data = read_module_result(scan.json);
    job.state.has_scanned |= !record.data.written.empty();
    if (!scan.failed()) return;
    record.status = record.data.verdict ? RecordStatus::ok : RecordStatus::failed;
    record.message = scan.message();
    job.warn(record.message);
}

}  // namespace ibkit::bringup
