#pragma once

#include "fabric/checks/counter_checks.h"
#include "fabric/history/recording.h"

// What the history has to say of the links.
namespace ibkit::fabric {

// `now` is the time of the history's last scan.
LinkPasts judge_pasts(const std::vector<FollowedLink>& links, const Topology& topology, uint32_t now);

// For the result and the snapshot: the links that have a past, the worst first and at most `most`.
Json describe_pasts(const History& history, const std::vector<FollowedLink>& links, const Names& names, size_t most);

}  // namespace ibkit::fabric
