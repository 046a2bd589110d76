#pragma once

#include "bringup/job.h"

// Through which host and port the stage firmware reaches each fabric.
namespace ibkit::bringup {

// The manager host's first port with a link. It costs no scan.
RolloutWay managers_way(Job& job);
// One for each fabric, into `state.rollout_ways`. Gives why no device may be written, if that is so. What no
// way leads to is added to `left_out`.
std::string find_rollout_ways(Job& job, Strings& left_out);

// Only the host that has restarted a device knows that it has not come back, so no other may carry on. This notes the
// host before it begins, and forgets those that began once no device is in doubt.
void note_burner(Job& job, RolloutWay& way);
void release_burners(Job& job);

}  // namespace ibkit::bringup
