#pragma once

#include "bringup/job.h"

// The manager host lists all hosts that are out of service, for the upgrades that cannot read them. An entry is
// `failed` while that host's upgrade is unfinished.
namespace ibkit::bringup {

Call read_drained_list();
Call store_drained_list(const std::vector<Record>& list);
// For the end of every job but an upgrade: adds the hosts that it leaves drained, and takes off those that are back.
void list_drained_hosts(Job& job);

}  // namespace ibkit::bringup
