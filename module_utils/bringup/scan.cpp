#include "bringup/scan.h"

#include "bringup/claims.h"
#include "bringup/fabrics.h"
#include "bringup/host_ports.h"
#include "system/files.h"

namespace ibkit::bringup {
namespace {

constexpr std::array kPortChoice{"device", "port", "guid"};
constexpr const char* kHistory = "/history";

bool is_whole(Scan kind) { return kind == Scan::discover || kind == Scan::health; }
bool is_around_load(Scan kind) {
    return kind == Scan::before_load || kind == Scan::after_load || kind == Scan::before_soak ||
           kind == Scan::after_soak;
}
// Around the load, it tells which lower rates are by design.
bool takes_plan(Scan kind) { return is_whole(kind) || is_around_load(kind); }

void drop(Json& options, std::initializer_list<const char*> names) {
    for (const char* name : names) options.erase(name);
}

Json own_options(Job& job, const std::string& host) {
    Json own = job.variable_of(host, "infiniband_fabric_options");
    if (own.is_null()) return Json::object();
    if (host != job.state.manager) drop(own, {"device", "port", "guid", "source"});
    return own;
}

// Each fabric needs its own baseline for the counters, and a partial run must not replace the whole cluster's.
std::string folder_on_manager(Job& job, int fabric, bool is_partial) {
    const Json own = own_options(job, job.state.manager);
    std::string port;
    for (const char* name : kPortChoice) {
        if (!own.contains(name)) continue;
        port += '_';
        for (const unsigned char letter : plain_text(own[name])) port += std::isalnum(letter) != 0 ? letter : '_';
    }
    if (port.empty()) return kept_folder(fabric, is_partial);
    return cat(kept_folder(1, false), port, is_partial ? "/partial" : "");
}

// Of several fabrics, a host of ours may manage only some, and a switch or UFM the others.
Json managers_ports(Job& job, int fabric) {
    const auto is_here = [&](const std::string& guid) { return has_item(fabric_numbered(job, fabric).ports, guid); };
    Json hosts = Json::array();
    for (const auto& name : job.settings.subnet_managers) {
        const ClusterHost& host = job.cluster.host(name);
        const Strings all = guids_of_manager(job, name);
        // With some of the managers' ports unknown, the master might be taken for a stranger.
        if (all.empty()) return nullptr;
        const auto has_link = [&](const std::string& guid) {
            return !host.was_read() ||
                   std::ranges::any_of(host.ports(), [&](auto& port) { return port.guid == guid && port.has_link(); });
        };
        bool serves = false, serves_here = false;
        for (const auto& guid : all) {
            if (!has_item(job.state.managers_ports, guid)) continue;
            serves |= has_link(guid);
            serves_here |= is_here(guid);
        }
        // One that serves nowhere is missed on its first port's fabric.
        const bool is_missed = !serves && (count_fabrics(job) < 2 || is_here(all.front()));
        if (names_own_port(job) || count_fabrics(job) == 0 || serves_here || is_missed) hosts.push_back(all);
    }
    return hosts;
}

// The user's further options, as far as they are for this scan.
Json further_options(Job& job, Scan kind, int fabric, const std::string& host) {
    Json own = own_options(job, host);
    if (job.settings.is_nightly())
        drop(own, {"clear_counters"});  // it changes nothing, whatever a bring-up is asked to
    if (job.settings.runs("upgrade")) drop(own, {"clear_counters", "sample_seconds", "since"});
    if (job.settings.is_return())
        drop(own, {"clear_counters", "snapshot", "cable_list", "topology_file", "cable_inventory", "since"});
    if (!is_whole(kind)) drop(own, {"sample_seconds", "clear_counters"});
    if (!is_whole(kind)) own["routing"] = false;
    if (!is_whole(kind) || fabric != 1) drop(own, {"route"});
    if (!is_whole(kind) || fabric != 1 || host != job.state.manager)
        drop(own,
             {"snapshot", "cable_list", "topology_file", "cable_inventory", "since", "history", "partition_config"});
    drop(own, {"maintenance"});
    return own;
}

bool has_restarted_devices(Job& job) {
    const Record* firmware = job.cluster.fabric().find("firmware");
    if (firmware == nullptr || !job.variables().is_on("infiniband_allow_link_loss")) return false;
    return firmware->data.stopped || std::ranges::any_of(firmware->data.versions, [](const VersionRow& row) {
               return row.kind != VersionKind::adapter &&
                      (row.status == VersionStatus::updated || row.status == VersionStatus::failed);
           });
}

bool has_restarted_hosts(Job& job) {
    if (job.settings.runs("upgrade")) return true;
    if (!job.settings.report_follows()) return false;
    return std::ranges::any_of(job.cluster.in_run(), [](const ClusterHost* host) {
        const auto has_changes = [&](const char* stage) {
            return host->find(stage) != nullptr && !host->find(stage)->data.changes.empty();
        };
        return has_changes("prepare") || has_changes("reboot");
    });
}

// A driver that is reloaded, or whose card is reset, makes its interfaces anew, and the kernel numbers them on.
std::string boot_of(const Json& facts) {
    std::string boot = plain_text(facts.at("boot_id"));
    std::set<Json> of_cards;
    for (const Json& device : facts.at("devices")) {
        if (device.at("virtual_function") == true) continue;
        for (const Json& port : device.at("ports")) of_cards.insert(port.value("interface", Json()));
    }
    for (const Json& interface : facts.value("interfaces", Json())) {
        if (of_cards.contains(interface.at("name"))) boot += cat(" ", to_text(interface.value("index", Json())));
    }
    return boot;
}

// Of the hosts that have not restarted since they were read.
Json host_boots(Job& job) {
    Json boots = Json::array();
    for (const ClusterHost* host : job.cluster.in_run()) {
        if (!host->was_read() || host->is_unreachable || host->disturbed) continue;
        if (!host->facts.value("boot_id", Json()).is_null())
            boots.push_back({{"boot_id", boot_of(host->facts)}, {"guids", host->infiniband_guids()}});
    }
    return boots;
}

// A scan sees the whole fabric, and the history counts nothing twice, so partial runs add to the same one. A stand-in
// has none: the manager host's next scan counts what has happened meanwhile.
void add_history(Job& job, Json& options, int fabric, const std::string& host, const std::string& folder) {
    if (!job.state.absent_manager.empty() || options.value("counters", Json(true)) == false) return;
    options.emplace("history", (host == job.state.manager ? folder_on_manager(job, fabric, false) : folder) + kHistory);
    options.emplace("host_boots", host_boots(job));
    if (const Json& mended = job.variables()["infiniband_accept_mended"]; !mended.is_null())
        options.emplace("accept_mended", mended);
}

// Takes the history, and any damaged one that was set aside, out of the files that the controller gets.
Strings take_history_files(ModuleResult& scan, const Json& options) {
    const std::string history = plain_text(options.value("history", Json("")));
    Strings files, others;
    for (auto& path : scan.texts("written")) {
        const bool is_history = path == history || path.starts_with(history + ".damaged-");
        (is_history ? files : others).push_back(std::move(path));
    }
    if (!files.empty()) scan.json["written"] = others;
    return files;
}

bool checks_routing(const Json& options) { return options.value("routing", Json(true)) != false; }

// What the fabric's master was told, if that is our OpenSM on the host that scans.
std::optional<std::string> masters_partitions(Job& job, int fabric, const ScanPort& from) {
    if (!has_item(job.settings.subnet_managers, from.host) || names_own_port(job)) return std::nullopt;
    Json options = job.exclusions_of(from.host, "exclude");
    options["state"] = "status";
    const ModuleResult status = job.caller.on_host(from.host, {"ib_opensm", options, true});
    for (const Json& item : status["instances"]) {
        const ModuleResult instance{item};
        const std::string guid = plain_text(instance["guid"]);
        const bool is_here = guid == from.guid || has_item(fabric_numbered(job, fabric).ports, guid);
        if (!is_here || instance["state"] != "master" || !instance.has("partitions_file")) continue;
        if (!instance.has("partitions_error")) return plain_text(instance["partitions_file"]);
        job.warn(cat("The ports' keys are not compared with the partitions of ", from.host, ", and OpenSM may have ",
                     "dropped those. ", plain_text(instance["partitions_error"])));
    }
    return std::nullopt;
}

// No host reboots under the load, so a link that went down has failed.
Json limits_after_load(const Json& own) {
    Json limits = own.is_null() ? Json::array() : as_list(own);
    const auto is_of_downs = [](const Json& item) {
        return item.contains("counter") && item["counter"] == "link_downed";
    };
    if (std::ranges::none_of(limits, is_of_downs)) limits.push_back({{"counter", "link_downed"}, {"growth", 0}});
    return limits;
}

Json scan_options(Job& job, Scan kind, int fabric, const ScanPort& from, const std::string& folder) {
    Json own = further_options(job, kind, fabric, from.host);
    Json options = fabric_access(job, from);
    options.update(job.exclusions_of(from.host, "exclude"));
    options["acknowledged"] = job.variables()["infiniband_acknowledged"];
    if (!names_own_port(job)) options["one_of_several"] = true;
    if (kind != Scan::extent && kind != Scan::names) options["managers"] = managers_ports(job, fabric);
    if (const auto names = job.uploaded(from.host, "infiniband_node_name_map")) options["node_name_map"] = *names;
    if (const auto plan = job.uploaded(from.host, "infiniband_expected_topology"); plan && takes_plan(kind))
        options["expected"] = *plan;
    const bool counts = own.value("counters", Json(true)) != false;
    if (is_whole(kind)) {
        options.update({{"snapshot", folder + "/fabric.json"},
                        {"cable_list", folder + "/found-cables.csv"},
                        {"topology_file", folder + "/found-topology.txt"}});
        options.update(job.variables().as_options({{"accept_removed", "infiniband_accept_removed"}}));
        // The stage health must not take the links that the run itself took down for flaps.
        const bool is_after_firmware = job.state.stage == "firmware";
        if (job.settings.is_return()) {
            // The first scan settles what was counted before the repair, so that the second judges only the load.
            if (!job.settings.check_mode)
                options.update({{"since", options["snapshot"]}, {"steady_links", kind == Scan::health}});
        } else if (kind == Scan::health) {
            options["since"] = options["snapshot"];
        } else if (!own.contains("since") &&
                   (is_after_firmware ? has_restarted_devices(job) : has_restarted_hosts(job))) {
            options["links_restarted"] = is_after_firmware ? "all" : "hosts";
        }
    } else if (kind == Scan::master) {
        const long wait = job.settings.check_mode ? 0 : job.variables().number("infiniband_link_timeout");
        options.update({{"managers_only", true}, {"wait_for_master", wait}});
    } else if (kind == Scan::extent) {
        own.update({{"managers_only", true}, {"wait_for_master", 0}});
    } else if (kind == Scan::before_load) {
        options.update({{"snapshot", folder + "/routes.json"}, {"forwarding_tables", true}});
    } else if (kind == Scan::after_load) {
        if (counts) options["since"] = folder + "/routes.json";
        own["counter_limits"] = limits_after_load(own["counter_limits"]);
    } else if (kind == Scan::before_soak) {
        options.update({{"snapshot", folder + kBeforeSoak}, {"forwarding_tables", true}});
    } else if (kind == Scan::after_soak) {
        options.update({{"snapshot", folder + kAfterSoak}, {"forwarding_tables", true}});
        options.update({{"since", folder + kBeforeSoak}, {"steady_links", true}});
    } else {
        own.update({{"counters", false}, {"cable_details", "never"}, {"maintenance", job.state.unplaced_maintenance}});
    }
    options.update(own);
    const bool has_plan = takes_plan(kind) && options.contains("expected");
    if (!own.contains("host_ports") && (has_plan || (checks_routing(options) && has_rails(job))))
        options["host_ports"] = host_ports(job);
    if (from.is_keyless) options.erase("m_key");
    options["fail_on"] = "never";
    return options;
}

ModuleResult copy_between(Job& job, const std::string& source, const Strings& files, const std::string& host,
                          const std::string& folder) {
    return job.on_host(host, {"relay", {{"source", source}, {"files", files}, {"dest", folder}}});
}

// A memory of its own would miss what whole runs have accepted since. It lasts only where there has been none.
ModuleResult start_from_whole_runs(Job& job, int fabric, const std::string& kept) {
    const bool is_first = !job.state.has_scanned && (!job.settings.in_workflow || job.state.stage == "discover");
    if (!job.settings.is_partial || !is_first || job.settings.check_mode || !job.state.absent_manager.empty())
        return {};
    const Strings files{folder_on_manager(job, fabric, false) + "/fabric.json"};
    return job.on_manager(
        {"relay", {{"source", job.state.manager}, {"files", files}, {"dest", kept}, {"optional", true}}});
}

// The manager host keeps every fabric's baseline and history, so that any host may scan next.
void keep_on_manager(Job& job, const std::string& host, const Strings& files, const std::string& kept) {
    if (files.empty() || job.settings.check_mode) return;
    if (const ModuleResult copy = copy_between(job, host, files, job.state.manager, kept); copy.failed())
        job.warn(cat("The manager host has not kept the scan from ", host, ". ", copy.message()));
}

void bring_back(Job& job, ModuleResult& scan, const std::string& host, const std::string& kept) {
    Strings written = scan.texts("written");
    if (written.empty() || job.settings.check_mode) return;
    keep_on_manager(job, host, written, kept);
    for (auto& path : written) path = cat(kept, "/", ibkit::name_of(path));
    scan.json["written"] = written;
}

}  // namespace

bool names_own_port(Job& job) {
    const Json own = own_options(job, job.state.manager);
    return own.contains("source") || std::ranges::any_of(kPortChoice, [&](auto* name) { return own.contains(name); });
}

Strings guids_of_manager(Job& job, const std::string& name) {
    if (const ClusterHost& host = job.cluster.host(name); host.was_read()) return host.infiniband_guids();
    // A scan from a named port misses each manager that is off, and maintenance cannot excuse a port that is not there.
    if (names_own_port(job) && has_item(job.settings.maintenance, name)) return {};
    const auto [recalled, is_new] = job.state.recalled_guids.try_emplace(name);
    for (const Record& claims : is_new ? remembered_claims(job) : std::vector<Record>()) {
        if (claims.host == name) recalled->second = claims.data.port_guids;
    }
    return recalled->second;
}

Json fabric_access(Job& job, const ScanPort& from) {
    const Json own = own_options(job, from.host);
    Json options = Json::object();
    const Strings& managers = job.settings.subnet_managers;
    const Json opensm = managers.empty() ? job.variables()["infiniband_opensm_options"]
                                         : job.variable_of(has_item(managers, from.host) ? from.host : managers.front(),
                                                           "infiniband_opensm_options");
    if (opensm.contains("m_key")) options["m_key"] = opensm["m_key"];
    if (!from.guid.empty()) options["guid"] = from.guid;
    for (const char* name : {"device", "port", "guid", "m_key"}) {
        if (own.contains(name)) options[name] = own[name];
    }
    if (from.is_keyless) options.erase("m_key");
    options["maintenance"] = job.settings.maintenance;
    return options;
}

Json whole_scan_options(Job& job, int fabric, const ScanPort& from) {
    return scan_options(job, Scan::discover, fabric, from, "");
}

Json plan_as_source(Job& job) {
    const std::string plan = job.local_path(job.variables().text("infiniband_expected_topology"));
    if (plan.empty()) return nullptr;
    return {{"source", plan},
            {"node_name_map", job.local_path(job.variables().text("infiniband_node_name_map"))},
            {"maintenance", job.state.unplaced_maintenance},
            {"fail_on", "never"}};
}

bool download(Job& job, const std::string& host, const Strings& files, const std::string& folder, bool optional) {
    if (files.empty() || job.settings.check_mode || !job.state.uses_manager) return false;
    Strings inputs;
    for (const char* name : {"infiniband_expected_topology", "infiniband_node_name_map"}) {
        if (job.variables().is_on(name)) inputs.push_back(job.local_path(job.variables().text(name)));
    }
    const ModuleResult fetched =
        job.on_host(host, {"download", {{"files", files}, {"dest", folder}, {"keep", inputs}, {"optional", optional}}});
    return !fetched.failed() && fetched.texts("warnings").empty();
}

ModuleResult scan_fabric(Job& job, Scan kind, int fabric, const ScanPort& from, const Strings& names) {
    std::vector<const char*> inputs{"infiniband_node_name_map"};
    if (takes_plan(kind)) inputs.push_back("infiniband_expected_topology");
    if (ModuleResult sent = job.upload(from.host, inputs); sent.failed()) return sent;

    const bool is_managers = from.host == job.state.manager;
    const std::string kept = cat(folder_on_manager(job, fabric, job.settings.is_partial),
                                 job.settings.is_return() ? "/return_to_service" : "");
    const std::string folder = is_managers ? kept : cat("/var/cache/ibkit/scans", subfolder_of_fabric(fabric));
    Json options = scan_options(job, kind, fabric, from, folder);
    if (kind == Scan::extent) options["maintenance"] = names;
    if (is_whole(kind)) add_history(job, options, fabric, from.host, folder);
    if (checks_routing(options) && !options.contains("partition_config")) {
        if (const auto file = masters_partitions(job, fabric, from)) options["partition_config"] = *file;
    }
    if (ModuleResult copy = is_whole(kind) ? start_from_whole_runs(job, fabric, kept) : ModuleResult(); copy.failed())
        return copy;
    if (is_whole(kind) && !is_managers) {
        Strings files{kept + "/fabric.json"};
        if (options.contains("history")) files.push_back(folder_on_manager(job, fabric, false) + kHistory);
        ModuleResult lent = copy_between(job, job.state.manager, files, from.host, folder);
        if (lent.failed()) return lent;
    }
    ModuleResult scan = job.on_host(from.host, {"ib_fabric", options, kind == Scan::names || kind == Scan::extent});
    const Strings history = take_history_files(scan, options);
    const std::string copies = controllers_folder(job, fabric, is_around_load(kind) ? "/performance" : "");
    scan.json["is_fetched"] = download(job, from.host, scan.texts("written"), copies);
    if (!is_whole(kind) || is_managers) return scan;
    bring_back(job, scan, from.host, kept);
    keep_on_manager(job, from.host, history, folder_on_manager(job, fabric, false));
    return scan;
}

ModuleResult match_names_in_last_scan(Job& job, int fabric) {
    const std::string folder = folder_on_manager(job, fabric, false);
    if (ModuleResult sent = job.upload(job.state.manager, {"infiniband_node_name_map"}); sent.failed()) return sent;
    Json options = scan_options(job, Scan::names, fabric, {job.state.manager}, folder);
    options["source"] = folder + "/fabric.json";
    return job.on_manager({"ib_fabric", options, true});
}

}  // namespace ibkit::bringup
