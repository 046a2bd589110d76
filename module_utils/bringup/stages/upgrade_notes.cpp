#include "bringup/returns.h"
#include "bringup/run_records.h"
#include "bringup/stages/upgrade.h"
#include "system/error.h"

namespace ibkit::bringup {
namespace {

// Among a host's records, which an upgrade never stores. Its status is `failed` once the change has begun.
constexpr const char* kUpgradeNote = "upgrade note";

Call store_upgrade_records(const char* scope, const std::vector<Record>& records) {
    return {cat("ib_record ", scope),
            {{"scope", scope}, {"records", as_json(records)}, {"replace", true}, {"read", false}}};
}

std::vector<Record> list_of_held(const UpgradeState& upgrade) {
    std::vector<Record> list;
    for (const auto& name : upgrade.held)
        list.push_back(
            {"", "upgrade", name, upgrade.unfinished.contains(name) ? RecordStatus::failed : RecordStatus::ok});
    if (upgrade.owes_scan) list.push_back({"", "upgrade", "", RecordStatus::ok, "", {.disturbed = true}});
    return list;
}

bool has_appointed_manager(const Job& job) {
    return has_item(job.settings.host_manager, job.state.manager) ||
           has_item(job.settings.subnet_managers, job.state.manager);
}

[[noreturn]] void refuse_without_list(const std::string& host, const std::string& why) {
    throw Error(host, " keeps the list of the hosts that are out of service, and cannot be read: ", why,
                " Cure that, or put it in infiniband_maintenance.");
}

std::vector<Record> read_on_manager(Job& job, const Json& options) {
    const ModuleResult stored = job.caller.on_host(job.state.manager, {"ib_record", options});
    if (stored.failed()) refuse_without_list(job.state.manager, stored.message());
    return records_in(stored);
}

// By host: whether it is unfinished.
std::map<std::string, bool> listed_hosts(Job& job) {
    // Without an appointed manager host, the first one that answers takes its place, and has no list.
    for (const auto& name : has_appointed_manager(job) ? Strings() : job.cluster.names(Standing::in_run)) {
        if (name == job.state.manager) break;
        if (job.cluster.host(name).is_unreachable) refuse_without_list(name, job.cluster.host(name).objection);
    }
    std::map<std::string, bool> listed;
    const std::vector<Record> list = read_on_manager(job, {{"scope", "rollout"}});
    job.state.upgrade.listed = render_records(list);
    for (const Record& record : list) {
        job.state.upgrade.owes_scan |= record.data.disturbed;
        listed[record.host] = !record.ok();
    }
    return listed;
}

void read_notes_outside(Job& job, ClusterHost& host) {
    const ModuleResult drain = job.caller.on_host(host.name, {"ib_record", {{"scope", "drain"}}});
    const ModuleResult note = drain.failed() ? drain : job.caller.on_host(host.name, read_upgrade_note());
    if (note.failed()) return;
    for (const Record& record : records_in(drain)) host.drained_for.push_back(record.stage);
    host.has_drain_note = !host.drained_for.empty();
    take_upgrade_note(host, note);
}

}  // namespace

Call read_upgrade_note() { return {"ib_record upgrade", {{"scope", "upgrade"}}}; }

void take_upgrade_note(ClusterHost& host, const ModuleResult& stored) {
    Record& own = host.records[kUpgradeNote] = {"", "upgrade", host.name};
    for (const Record& note : records_in(stored)) {
        // Whoever has taken our drain's note away, such as return_to_service, has closed the case.
        if (has_item(host.drained_for, "upgrade") || note.data.left_drained.empty()) own = note;
    }
}

RecordData& before_upgrade(ClusterHost& host) { return host.records.at(kUpgradeNote).data; }

Call write_upgrade_note(const Job& job, ClusterHost& host) {
    Record note{job.state.run, "upgrade", host.name, RecordStatus::failed, "", before_upgrade(host)};
    note.data.left_drained = host.drain == Drain::drained ? Strings{host.name} : Strings();
    return store_upgrade_records("upgrade", {note});
}

Call remove_upgrade_note() { return store_upgrade_records("upgrade", {}); }

// A host's own notes count where they can be read, since a list misses what others have done to it.
void recall_held_hosts(Job& job) {
    UpgradeState& upgrade = job.state.upgrade;
    if (!job.state.uses_manager) return;
    const auto listed = listed_hosts(job);
    // Otherwise --limit has a say in who the manager host is, and its list may know nothing of the others.
    const bool has_whole_list = has_appointed_manager(job);
    for (const auto& member : job.cluster.members()) {
        const auto entry = listed.find(member.name);
        const bool is_outside = member.standing == Standing::outside_limit;
        if (is_outside && has_whole_list && entry == listed.end()) continue;
        ClusterHost& host = job.cluster.host(member.name);
        if (is_outside) read_notes_outside(job, host);
        const Record* note = host.find(kUpgradeNote);
        const bool is_listed = note == nullptr && entry != listed.end();
        const bool is_unfinished = is_listed ? entry->second : note != nullptr && !note->ok();
        if (is_unfinished) upgrade.unfinished.insert(member.name);
        const bool is_ours_to_count = member.standing != Standing::maintenance && (is_listed || host.has_drain_note);
        if (is_unfinished || is_ours_to_count) upgrade.held.insert(member.name);
    }
}

bool was_drained_meanwhile(Job& job, const std::string& host) {
    return std::ranges::any_of(records_in(job.caller.on_host(host, {"ib_record", {{"scope", "drain"}}})),
                               [](const Record& note) { return note.stage != "upgrade"; });
}

void list_drained_hosts(Job& job) {
    std::vector<ClusterHost*> hosts = job.cluster.in_run();
    for (const auto& name : job.cluster.names(Standing::reference)) hosts.push_back(&job.cluster.host(name));
    std::erase_if(hosts, [](const ClusterHost* host) {
        return !host->was_read() || !host->variables.is_on("infiniband_drain_tasks");
    });
    if (hosts.empty() || job.settings.check_mode || !job.state.uses_manager || job.settings.may_be_sliced()) return;
    const ModuleResult stored = job.caller.on_host(job.state.manager, {"ib_record", {{"scope", "rollout"}}});
    if (stored.failed()) return;
    std::map<std::string, Record> listed;
    for (const Record& record : records_in(stored)) listed[record.host] = record;
    bool has_changed = false;
    for (const ClusterHost* host : hosts) {
        const auto entry = listed.find(host->name);
        if (host->has_drain_note && host->drain != Drain::none && host->drain != Drain::found_drained) {
            has_changed |= listed.try_emplace(host->name, Record{"", "upgrade", host->name}).second;
        } else if (entry != listed.end() && (entry->second.ok() || has_returned(*host))) {
            listed.erase(entry);
            has_changed = true;
        }
    }
    std::vector<Record> list;
    list.reserve(listed.size());
    for (auto& entry : listed) list.push_back(std::move(entry.second));
    if (has_changed) job.on_manager(store_upgrade_records("rollout", list));
}

bool list_held_hosts(Job& job) {
    UpgradeState& upgrade = job.state.upgrade;
    const std::vector<Record> list = list_of_held(upgrade);
    if (job.settings.check_mode || !job.state.uses_manager || render_records(list) == upgrade.listed) return true;
    const ModuleResult stored = job.on_manager(store_upgrade_records("rollout", list));
    if (stored.failed()) {
        stop_upgrade(job, cat("The manager host ", job.state.manager,
                              " cannot list the hosts that are out of service: ", stored.message()));
        return false;
    }
    upgrade.listed = render_records(list);
    return true;
}

}  // namespace ibkit::bringup
