#pragma once

#include "bringup/job.h"

namespace ibkit::bringup {

// ib_fabric's host_ports. Those of hosts that this job has not read are as the manager host last stored them.
Json host_ports(Job& job);
// Whether a host of the run has several ports with a link.
bool has_rails(Job& job);

}  // namespace ibkit::bringup
