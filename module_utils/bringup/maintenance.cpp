// What infiniband_maintenance names.
#include "bringup/scan.h"
#include "bringup/scope.h"
#include "fabric/device_names.h"
#include "system/error.h"

namespace ibkit::bringup {
namespace {

// The inventory's hosts, by the keys under which the fabric's names match too.
class HostIndex {
  public:
    void add(const std::string& name, const std::string& host) {
        for (const auto& key : fabric::Names::keys_of(name)) hosts_[key].insert(host);
    }

    // The most exact spelling counts.
    std::set<std::string> find(const std::string& name) const {
        for (const auto& key : fabric::Names::keys_of(name)) {
            if (hosts_.contains(key)) return hosts_.at(key);
        }
        return {};
    }

  private:
    std::map<std::string, std::set<std::string>> hosts_;
};

void set_aside(Job& job, const std::set<std::string>& hosts) {
    for (const auto& host : hosts) {
        job.settings.maintenance.push_back(host);
        if (job.cluster.is(host, Standing::in_run)) job.cluster.member(host).standing = Standing::maintenance;
    }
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
            const Strings parts = words(name);
            for (const auto& part : parts) set_aside(job, hosts_of(part));
            const bool is_adapter = parts.size() == 2 && is_known(parts[0]) && parts[1].starts_with("mlx");
            if (is_adapter || std::ranges::all_of(parts, is_known)) continue;
            add_once(job.state.unplaced_maintenance, name);
            job.settings.maintenance.push_back(name);
        }
    }
}

void match_maintenance_guids(Job& job) {
    if (job.state.unplaced_maintenance.empty()) return;
    HostIndex owners;
    for (const ClusterHost* host : job.cluster.in_run()) {
        for (const auto& guid : host->infiniband_guids()) owners.add(guid, host->name);
        for (const auto& guid : host->node_guids()) owners.add(guid, host->name);
    }
    std::erase_if(job.state.unplaced_maintenance, [&](const std::string& name) {
        set_aside(job, owners.find(name));
        return !owners.find(name).empty();
    });
}

void find_maintenance_on_fabric(Job& job) {
    Strings& names = job.state.unplaced_maintenance;
    const auto strike_out = [&](const ModuleResult& found) {
        if (found.has("unmatched_maintenance")) names = found.texts("unmatched_maintenance");
    };
    if (const Json plan = plan_as_source(job); !names.empty() && !plan.is_null())
        strike_out(job.caller.on_controller({"ib_fabric", plan, true}));
    if (job.state.uses_manager && job.variables().is_on("infiniband_scan_fabric")) {
        // What is in maintenance may be switched off, so the last scan counts too.
        for (const Scan kind : {Scan::names, Scan::last_names}) {
            if (!names.empty()) strike_out(scan_fabric(job, kind));
        }
    }
    if (names.empty()) return;
    throw Error("infiniband_maintenance names ", some_of(names),
                ", but nothing in the inventory, in the cabling plan or ",
                "on the fabric goes by that. Correct the name, since what it was meant for would not be spared.");
}

}  // namespace ibkit::bringup
