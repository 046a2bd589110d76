#pragma once

#include "ansible/task.h"
#include "fabric/checks/cable_details.h"
#include "fabric/mad/scanner.h"

namespace ibkit::fabric {

// For a caller that needs more than the result has room for.
struct Observer {
    ScanProgress progress = {};
    // Not with managers_only.
    std::function<void(const Assessment&, const std::vector<CableEnd>&, const NameMap&)> concluded = {};
};

// All that ib_fabric does. The options are its own.
void run_fabric_task(Task& task, const Observer& observer = {});

}  // namespace ibkit::fabric
