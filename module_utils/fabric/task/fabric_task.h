#pragma once

#include "ansible/task.h"
#include "fabric/checks/cable_details.h"
#include "fabric/mad/scanner.h"

namespace ibkit::fabric {

class Matching;
struct Inputs;

// For a caller that needs more than the result has room for.
struct Observer {
    ScanProgress progress = {};
    // Not with managers_only.
    std::function<void(const Assessment&, const std::vector<CableEnd>&, const NameMap&)> concluded = {};
    // After that, when the topology has what the next scan is to remember. Without a plan, the matching is null.
    std::function<void(const Assessment&, const Inputs&, const Matching*)> finished = {};
    // The text of `source`, which may be a pipe.
    std::function<void(std::string_view)> source_read = {};
};

// All that ib_fabric does. The options are its own.
void run_fabric_task(Task& task, const Observer& observer = {});

}  // namespace ibkit::fabric
