// What infiniband_maintenance names.
#include <functional>

#include "bringup/claims.h"
#include "bringup/fabrics.h"
#include "bringup/host_index.h"
#include "bringup/run_records.h"
#include "bringup/scope.h"
#include "bringup/survey.h"
#include "fabric/device_names.h"
#include "system/error.h"

namespace ibkit::bringup {
namespace {

void set_aside(Job& job, const std::set<std::string>& hosts) {
    for (const auto& host : hosts) {
        add_once(job.settings.maintenance, host);
        if (job.cluster.is(host, Standing::in_run)) job.cluster.member(host).standing = Standing::maintenance;
    }
}

// Whether each word is a host, or the name is that of a host's adapter.
bool is_all_known(const std::string& name, const std::function<bool(const std::string&)>& is_host) {
    const Strings parts = words(name);
    return (parts.size() == 2 && is_host(parts[0]) && parts[1].starts_with("mlx")) ||
           std::ranges::all_of(parts, is_host);
}

// The names that have matched, each with the GUIDs of the adapters that it means.
using Matches = std::map<std::string, Strings>;

void add_matches(Matches& matches, const Strings& names, const ModuleResult& scan) {
    if (!scan.has("unmatched_maintenance")) return;
    const Strings unmatched = scan.texts("unmatched_maintenance");
    for (const auto& name : names) {
        if (has_item(unmatched, name)) continue;
        Strings& guids = matches[name];
        for (const auto& guid : scan["maintenance_guids"].value(name, Strings())) add_once(guids, guid);
    }
}

// What is in maintenance may be switched off, so the last scans count too.
void add_scanned_matches(Job& job, Matches& matches) {
    const Strings& names = job.state.unplaced_maintenance;
    const Survey survey = survey_fabrics(job, Scan::names);
    for (const Scanned& scan : survey.scans) add_matches(matches, names, scan.result);
    job.state.fabrics.clear();  // they were numbered before the manager host was asked
    for (int fabric = 1; fabric <= kMostFabrics; ++fabric) {
        const ModuleResult last = match_names_in_last_scan(job, fabric);
        add_matches(matches, names, last);
        const bool is_last = fabric >= static_cast<int>(survey.scans.size());
        if (is_last && (last.failed() || matches.size() == names.size() || names_own_port(job))) break;
    }
}

// A device in maintenance may stay off for longer than the last scan remembers it, so the manager host notes the names.
void add_noted_matches(Job& job, Matches& matches) {
    const Strings& names = job.state.unplaced_maintenance;
    for (const Record& note :
         records_in(job.caller.on_host(job.state.manager, {"ib_record", {{"scope", "maintenance"}}}))) {
        if (has_item(names, note.host) && matches[note.host].empty()) matches[note.host] = note.data.port_guids;
    }
    if (matches.size() < names.size()) return;
    std::vector<Record> notes;
    for (const auto& [name, guids] : matches)
        notes.push_back({"", "maintenance", name, RecordStatus::ok, "", {.port_guids = guids}});
    job.caller.on_host(job.state.manager,
                       {"ib_record", {{"scope", "maintenance"}, {"records", as_json(notes)}, {"read", false}}});
}

// A node name map, or a description from before a host was renamed, gives an adapter a name that is not its host's.
void set_aside_hosts_of_adapters(Job& job, const Matches& matches) {
    if (std::ranges::all_of(matches, [](const auto& match) { return match.second.empty(); })) return;
    HostIndex index(job.cluster);
    // A host that is switched off cannot tell its GUIDs.
    for (const Record& remembered : remembered_claims(job)) {
        if (!job.cluster.has(remembered.host) || job.cluster.host(remembered.host).was_read()) continue;
        for (const auto& guid : remembered.data.port_guids) index.add(guid, remembered.host);
    }
    std::set<std::string> hosts;
    for (const auto& match : matches) {
        for (const auto& guid : match.second) hosts.merge(index.find(guid));
    }
    set_aside(job, hosts);
    if (!hosts.contains(job.state.manager)) return;
    choose_manager(job);
    job.state.uses_manager &= !job.state.manager.empty();
}

}  // namespace

void take_maintenance(Job& job, const Json& values, const Json& groups) {
    HostIndex inventory;
    for (const std::string host : groups.at("all")) inventory.add(host, host);
    const auto hosts_of = [&](const std::string& name) {
        const auto hosts = inventory.find(name);
        return hosts.empty() ? groups.value(name, std::set<std::string>()) : hosts;
    };
    const auto is_known = [&](const std::string& name) { return groups.contains(name) || !hosts_of(name).empty(); };
    for (const Json& value : values) {
        for (const auto& name : fabric::read_device_names(value, "infiniband_maintenance")) {
            // Of "gpu-041 mlx5_2" the whole host is spared, since a driver or a reboot is for all its adapters.
            for (const auto& part : words(name)) set_aside(job, hosts_of(part));
            if (is_all_known(name, is_known)) continue;
            add_once(job.state.unplaced_maintenance, name);
            job.settings.maintenance.push_back(name);
        }
    }
}

void match_maintenance_with_read_hosts(Job& job) {
    if (job.state.unplaced_maintenance.empty()) return;
    const HostIndex index(job.cluster);
    std::erase_if(job.state.unplaced_maintenance, [&](const std::string& name) {
        for (const auto& part : words(name)) set_aside(job, index.find(part));
        return is_all_known(name, [&](const std::string& part) { return !index.find(part).empty(); });
    });
}

void find_maintenance_on_fabric(Job& job) {
    Strings names = job.state.unplaced_maintenance;
    if (names.empty()) return;
    Matches matches;
    if (const Json plan = plan_as_source(job); !plan.is_null())
        add_matches(matches, names, job.caller.on_controller({"ib_fabric", plan, true}));
    if (job.state.uses_manager && job.variables().is_on("infiniband_scan_fabric")) {
        add_scanned_matches(job, matches);
        add_noted_matches(job, matches);
    }
    std::erase_if(names, [&](const std::string& name) { return matches.contains(name); });
    if (names.empty()) return set_aside_hosts_of_adapters(job, matches);
    // Only the manager host may know the name, and a check without load disturbs nothing.
    if (!job.state.absent_manager.empty() && !job.settings.runs("verify")) {
        job.warn(cat("infiniband_maintenance names ", some_of(names), ", which nothing goes by tonight."));
        return set_aside_hosts_of_adapters(job, matches);
    }
    throw Error("infiniband_maintenance names ", some_of(names),
                ", but nothing in the inventory, in the cabling plan or ",
                "on the fabric goes by that. Correct the name, since what it was meant for would not be spared.");
}

}  // namespace ibkit::bringup
