#pragma once

#include "ansible/task.h"
#include "options/ib_clusterkit.h"

namespace ibkit::performance {

// Starts ClusterKit on this host, waits for it, and judges the figures that it leaves.
void run_clusterkit(Task& task, const IbClusterkitOptions& options);

}  // namespace ibkit::performance
