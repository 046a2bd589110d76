#pragma once

#include "bringup/job.h"

// Changing hosts a batch at a time. roles/infiniband_stage/tasks/batch.yml has the tasks.
namespace ibkit::bringup {

// A host that has something to change.
struct RolloutEntry {
    std::string host;
    // The changes that need a canary, each with a rank. The lowest rank is the surest to change.
    std::map<std::string, std::vector<int>> kinds = {};
    size_t batch_size = 0;  // 0 leaves it open
};

// The first batch has a canary for each kind of change, and the hosts that need none. `last` goes last.
// The canaries in `retried` go before all these, alone.
HostRollout plan_batches(std::vector<RolloutEntry> entries, const Strings& retried, bool with_canaries,
                         const std::string& last);
std::vector<Strings> in_batches_of(size_t size, const Strings& hosts);

// Makes the next play go through the rollout's batches, so that each costs only what its own hosts do.
void play_batches(Job& job);
// The hosts whose turn it is; none if the rollout has stopped.
Strings start_batch(Job& job);
// A step. Without a report to wait for, a batch goes back into service before the next is drained.
void resume_batch(Job& job);
// Those whose turn did not come.
std::vector<ClusterHost*> hosts_left_waiting(Job& job);

// Records what the role's tasks restart.yml did.
void take_reboot(ClusterHost& host, const ModuleResults& results, RecordData& data);
Strings reboot_reasons_in(const ModuleResults& results);

}  // namespace ibkit::bringup
