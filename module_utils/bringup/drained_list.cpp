#include "bringup/drained_list.h"

#include "bringup/disruption.h"
#include "bringup/returns.h"
#include "bringup/run_records.h"

namespace ibkit::bringup {

Call read_drained_list() { return {"ib_record", {{"scope", "rollout"}}}; }

Call store_drained_list(const std::vector<Record>& list) { return replace_records("rollout", list); }

void list_drained_hosts(Job& job) {
    std::vector<ClusterHost*> hosts = job.cluster.in_run_and_references();
    std::erase_if(hosts, [](const ClusterHost* host) {
        return !host->was_read() || !host->variables.is_on("infiniband_drain_tasks");
    });
    if (hosts.empty() || job.settings.check_mode || !job.state.uses_manager || job.settings.may_be_sliced()) return;
    const ModuleResult stored = job.caller.on_host(job.state.manager, read_drained_list());
    if (stored.failed()) return;
    std::map<std::string, Record> listed;
    for (const Record& record : records_in(stored)) listed[record.host] = record;
    bool has_changed = false;
    for (const ClusterHost* host : hosts) {
        const auto entry = listed.find(host->name);
        if (host->has_drain_note && is_ours(host->drain)) {
            has_changed |= listed.try_emplace(host->name, Record{"", "upgrade", host->name}).second;
        } else if (entry != listed.end() && (entry->second.ok() || has_returned(*host))) {
            listed.erase(entry);
            has_changed = true;
        }
    }
    std::vector<Record> list;
    list.reserve(listed.size());
    for (auto& entry : listed) list.push_back(std::move(entry.second));
    if (has_changed) job.on_manager(store_drained_list(list));
}

}  // namespace ibkit::bringup
