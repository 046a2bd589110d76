#include "bringup/batches.h"

#include "bringup/disruption.h"
#include "results/module_results.h"

namespace ibkit::bringup {
namespace {

constexpr size_t kSmallestBatch = 20;
constexpr size_t kMostBatches = 4;

std::set<std::string> choose_canaries(const std::vector<RolloutEntry>& entries) {
    std::map<std::string, std::vector<const RolloutEntry*>> by_kind;
    for (const RolloutEntry& entry : entries) {
        for (const auto& kind : entry.kinds) by_kind[kind.first].push_back(&entry);
    }
    std::set<std::string> chosen;
    for (auto& [kind, candidates] : by_kind) {
        const auto rank = [&name = kind](const RolloutEntry* entry) { return entry->kinds.at(name); };
        const auto best = rank(std::ranges::min(candidates, {}, rank));
        std::erase_if(candidates, [&](const RolloutEntry* entry) { return rank(entry) != best; });
        if (std::ranges::none_of(candidates, [&](const RolloutEntry* entry) { return chosen.contains(entry->host); }))
            chosen.insert(candidates.front()->host);
    }
    return chosen;
}

}  // namespace

std::vector<Strings> in_batches_of(size_t size, const Strings& hosts) {
    std::vector<Strings> batches;
    for (const auto& host : hosts) {
        if (batches.empty() || batches.back().size() == size) batches.emplace_back();
        batches.back().push_back(host);
    }
    return batches;
}

HostRollout plan_batches(std::vector<RolloutEntry> entries, const Strings& retried, bool with_canaries,
                         const std::string& last) {
    std::erase_if(entries, [&](const RolloutEntry& entry) { return has_item(retried, entry.host); });
    std::stable_partition(entries.begin(), entries.end(),
                          [&](const RolloutEntry& entry) { return entry.host != last; });
    const auto canaries = with_canaries ? choose_canaries(entries) : std::set<std::string>();
    Strings first, others;
    size_t size = 0;
    for (const RolloutEntry& entry : entries) {
        const bool waits = !entry.kinds.empty() && !canaries.contains(entry.host);
        (waits ? others : first).push_back(entry.host);
        if (waits && entry.batch_size > 0 && (size == 0 || entry.batch_size < size)) size = entry.batch_size;
    }
    if (size == 0) size = std::max(kSmallestBatch, (others.size() + kMostBatches - 1) / kMostBatches);

    HostRollout rollout{in_batches_of(size, others)};
    if (!canaries.empty() && !others.empty()) rollout.canaries.emplace_back(canaries.begin(), canaries.end());
    if (!canaries.empty() || (others.empty() && !first.empty())) rollout.batches.emplace(rollout.batches.begin());
    if (!first.empty()) rollout.batches[0].insert(rollout.batches[0].end(), first.begin(), first.end());
    if (retried.empty()) return rollout;
    rollout.batches.insert(rollout.batches.begin(), retried);
    rollout.canaries.insert(rollout.canaries.begin(), retried);
    return rollout;
}

// Ansible's own batches hold two of ours, or three at the end: it ends the playbook if it loses all hosts of one.
void play_batches(Job& job) {
    const auto& batches = job.state.rollout.batches;
    Play& play = job.state.play;
    for (size_t first = 0; first < batches.size() && job.state.rollout.stop.empty();) {
        const size_t count = batches.size() - first <= 3 ? batches.size() - first : 2;
        const size_t before = play.hosts.size();
        for (size_t number = first; number < first + count; ++number)
            play.hosts.insert(play.hosts.end(), batches[number].begin(), batches[number].end());
        if (batches.size() == 1) add_idle_host(job);
        for (size_t index = before; index < play.hosts.size(); ++index) job.set_loop(play.hosts[index], first, count);
        play.serial.push_back(play.hosts.size() - before);
        first += count;
    }
}

Strings start_batch(Job& job) {
    HostRollout& rollout = job.state.rollout;
    // The next batch may well be lost in the same way.
    for (const auto& name : rollout.started > 0 ? rollout.batches[rollout.started - 1] : Strings()) {
        if (job.cluster.member(name).is_lost && rollout.stop.empty())
            rollout.stop = cat("The drain or resume tasks of ", name, " lost a connection. Cure that, and run again.");
    }
    if (!rollout.stop.empty()) return {};
    rollout.started = job.batch + 1;
    return rollout.batches.at(job.batch);
}

void resume_batch(Job& job) {
    Strings hosts;
    for (const auto& entry : job.replies) hosts.push_back(entry.first);
    if (!job.settings.report_follows()) order_resumes(job, hosts);
}

std::vector<ClusterHost*> hosts_left_waiting(Job& job) {
    std::vector<ClusterHost*> hosts;
    const HostRollout& rollout = job.state.rollout;
    for (size_t number = rollout.started; number < rollout.batches.size(); ++number) {
        for (const auto& name : rollout.batches[number]) hosts.push_back(&job.cluster.host(name));
    }
    return hosts;
}

Strings reboot_reasons_in(const ModuleResults& results) {
    Strings reasons;
    for (const char* label : {"ib_ofed", "ib_hca_fw", "ib_tuning protocols", "ib_sriov firmware"})
        std::ranges::copy(results[label].texts("reboot_reasons"), std::back_inserter(reasons));
    return reasons;
}

void take_reboot(ClusterHost& host, const ModuleResults& results, RecordData& data) {
    if (!results["reboot"].changed()) return;
    host.rebooted = host.disturbed = true;
    host.reboot_reasons = reboot_reasons_in(results);
    data.changes.push_back({ChangeKind::reboot, "reboot"});
    for (const char* label :
         {"ib_ofed", "ib_hca_fw", "ib_tuning protocols", "ib_sriov firmware", "ib_sriov", "ib_ipoib", "ib_tuning"})
        std::ranges::copy(read_changes(results[label].json), std::back_inserter(data.changes));
}

}  // namespace ibkit::bringup
