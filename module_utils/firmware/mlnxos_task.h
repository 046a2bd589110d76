#pragma once

#include "ansible/task.h"
#include "firmware/mlnxos_commands.h"
#include "firmware/mlnxos_jobs.h"
#include "options/rollout.h"

namespace ibkit::firmware::mlnxos {

// Sends each switch its commands: to a canary first, and then in batches. Throws when too many have failed.
void configure_switches(Task& task, const RolloutOptions& options, const Access& access, const SwitchJobs& jobs,
                        const CommandsBySwitch& commands);

}  // namespace ibkit::firmware::mlnxos
