#pragma once

#include "bringup/job.h"

namespace ibkit::bringup {

// The cluster's hosts that clusterkit_hostname names. A name that matches none, such as node01-ib, may be any of them.
Strings hosts_loaded_by_clusterkit(Job& job);

}  // namespace ibkit::bringup
