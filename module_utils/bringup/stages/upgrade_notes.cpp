#include "bringup/disruption.h"
#include "bringup/drained_list.h"
#include "bringup/run_records.h"
#include "bringup/scope.h"
#include "bringup/stages/upgrade.h"
#include "system/error.h"

namespace ibkit::bringup {
namespace {

// Among a host's records, which an upgrade never stores. Its status is `failed` once the change has begun.
constexpr const char* kUpgradeNote = "upgrade note";

std::vector<Record> list_of_held(const UpgradeState& upgrade) {
    std::vector<Record> list;
    for (const auto& name : upgrade.held)
        list.push_back(
            {"", "upgrade", name, upgrade.unfinished.contains(name) ? RecordStatus::failed : RecordStatus::ok});
    if (upgrade.owes_scan) list.push_back({"", "upgrade", "", RecordStatus::ok, "", {.disturbed = true}});
    return list;
}

[[noreturn]] void refuse_without_list(const std::string& host, const std::string& why) {
    throw Error(host, " keeps the list of the hosts that are out of service, and cannot be read: ", why,
                " Cure that, or put it in infiniband_maintenance.");
}

// By host: whether it is unfinished.
std::map<std::string, bool> listed_hosts(Job& job) {
    // Without an appointed manager host, the first one that answers takes its place, and has no list.
    for (const auto& name :
         is_appointed_manager(job, job.state.manager) ? Strings() : job.cluster.names(Standing::in_run)) {
        if (name == job.state.manager) break;
        if (job.cluster.host(name).is_unreachable) refuse_without_list(name, job.cluster.host(name).objection);
    }
    std::map<std::string, bool> listed;
    const ModuleResult stored = job.caller.on_host(job.state.manager, read_drained_list());
    if (stored.failed()) refuse_without_list(job.state.manager, stored.message());
    const std::vector<Record> list = records_in(stored);
    job.state.upgrade.listed = render_records(list);
    for (const Record& record : list) {
        job.state.upgrade.owes_scan |= record.data.disturbed;
        listed[record.host] = !record.ok();
    }
    return listed;
}

void read_notes_outside(Job& job, ClusterHost& host) {
    const ModuleResult drain = job.caller.on_host(host.name, read_drain_note());
    const ModuleResult note = drain.failed() ? drain : job.caller.on_host(host.name, read_upgrade_note());
    if (note.failed()) return;
    for (const Record& record : records_in(drain)) {
        host.drained_for.push_back(record.stage);
        host.drained_by = record.message;
    }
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
    return replace_records("upgrade", {note});
}

Call remove_upgrade_note() { return replace_records("upgrade", {}); }

// A host's own notes count where they can be read, since a list misses what others have done to it.
void recall_held_hosts(Job& job) {
    UpgradeState& upgrade = job.state.upgrade;
    if (!job.state.uses_manager) return;
    const auto listed = listed_hosts(job);
    // Otherwise --limit has a say in who the manager host is, and its list may know nothing of the others.
    const bool has_whole_list = is_appointed_manager(job, job.state.manager) && manager_in_maintenance(job).empty();
    for (const auto& member : job.cluster.members()) {
        const auto entry = listed.find(member.name);
        const bool is_outside = member.standing == Standing::outside_limit;
        if (is_outside && has_whole_list && entry == listed.end()) continue;
        ClusterHost& host = job.cluster.host(member.name);
        const bool is_resting = has_item(job.settings.maintenance, member.name);
        if (is_outside && !is_resting) read_notes_outside(job, host);
        if (has_item(host.drained_for, "upgrade")) refuse_if_still_held(job, host);
        const Record* note = host.find(kUpgradeNote);
        const bool is_listed = note == nullptr && entry != listed.end();
        const bool is_unfinished = is_listed ? entry->second : note != nullptr && !note->ok();
        if (is_unfinished) upgrade.unfinished.insert(member.name);
        const bool is_ours_to_count = !is_resting && (is_listed || host.has_drain_note);
        if (is_unfinished || is_ours_to_count) upgrade.held.insert(member.name);
    }
}

Holder read_holder(Job& job, const std::string& host) {
    const ModuleResult stored = job.caller.on_host(host, read_drain_note());
    const std::vector<Record> note = records_in(stored);
    if (note.empty()) return stored.failed() ? Holder::unknown : Holder::nobody;
    if (std::ranges::any_of(note, [](const Record& one) { return one.stage != "upgrade"; }))
        return Holder::other_playbook;
    return note.front().message == job.settings.process ? Holder::this_run : Holder::other_upgrade;
}

bool list_held_hosts(Job& job) {
    UpgradeState& upgrade = job.state.upgrade;
    const std::vector<Record> list = list_of_held(upgrade);
    if (job.settings.check_mode || !job.state.uses_manager || render_records(list) == upgrade.listed) return true;
    const ModuleResult stored = job.on_manager(store_drained_list(list));
    if (stored.failed()) {
        stop_upgrade(job, cat("The manager host ", job.state.manager,
                              " cannot list the hosts that are out of service: ", stored.message()));
        return false;
    }
    upgrade.listed = render_records(list);
    return true;
}

}  // namespace ibkit::bringup
