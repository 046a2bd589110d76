#pragma once

#include "ansible/task.h"
#include "net/ipoib.h"

namespace ibkit::net {

// Converges on the targets. If a step fails, it puts the files and interfaces back, and sets `rolled_back`.
void converge_or_roll_back(Task& task, Links& links, const Managers& managers, const std::vector<Target>& targets,
                           bool allow_disconnect);

// The result's `interfaces`, in the order of the requests.
Json describe_interfaces(const Files& files, Links& links, const std::vector<Target>& targets);

}  // namespace ibkit::net
