#pragma once

#include "bringup/job.h"

namespace ibkit::bringup {

// ib_fabric's host_ports. Those of hosts that this job has not read are as the manager host last stored them.
Json host_ports(Job& job);

}  // namespace ibkit::bringup
