// What infiniband_maintenance names.
#include <functional>

#include "bringup/host_index.h"
#include "bringup/scan.h"
#include "bringup/scope.h"
#include "fabric/device_names.h"
#include "system/error.h"

namespace ibkit::bringup {
namespace {

void set_aside(Job& job, const std::set<std::string>& hosts) {
    for (const auto& host : hosts) {
        job.settings.maintenance.push_back(host);
        if (job.cluster.is(host, Standing::in_run)) job.cluster.member(host).standing = Standing::maintenance;
    }
}

// Whether each word is a host, or the name is that of a host's adapter.
bool is_all_known(const std::string& name, const std::function<bool(const std::string&)>& is_host) {
    const Strings parts = words(name);
    return (parts.size() == 2 && is_host(parts[0]) && parts[1].starts_with("mlx")) ||
           std::ranges::all_of(parts, is_host);
}

// A switch in maintenance may stay off for longer than the last scan remembers it, so the manager host notes the names.
void strike_out_names_seen_before(Job& job, const Strings& given) {
    Strings& names = job.state.unplaced_maintenance;
    const ModuleResult kept = job.caller.on_manager({"ib_record", {{"scope", "maintenance"}}});
    for (const Record& note : read_record_list(kept.has("records") ? kept["records"] : Json::array()))
        std::erase(names, note.host);
    if (!names.empty()) return;
    std::vector<Record> notes;
    for (const auto& name : given) notes.push_back({"", "maintenance", name});
    job.caller.on_manager({"ib_record", {{"scope", "maintenance"}, {"records", as_json(notes)}, {"read", false}}});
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
    Strings& names = job.state.unplaced_maintenance;
    if (names.empty()) return;
    const Strings given = names;
    const auto strike_out = [&](const ModuleResult& found) {
        if (found.has("unmatched_maintenance")) names = found.texts("unmatched_maintenance");
    };
    if (const Json plan = plan_as_source(job); !plan.is_null())
        strike_out(job.caller.on_controller({"ib_fabric", plan, true}));
    if (job.state.uses_manager && job.variables().is_on("infiniband_scan_fabric")) {
        // What is in maintenance may be switched off, so the last scan counts too.
        for (const Scan kind : {Scan::names, Scan::last_names}) {
            if (!names.empty()) strike_out(scan_fabric(job, kind));
        }
        strike_out_names_seen_before(job, given);
    }
    if (names.empty()) return;
    throw Error("infiniband_maintenance names ", some_of(names),
                ", but nothing in the inventory, in the cabling plan or ",
                "on the fabric goes by that. Correct the name, since what it was meant for would not be spared.");
}

}  // namespace ibkit::bringup
