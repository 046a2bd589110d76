#pragma once

#include "ansible/task.h"

namespace ibkit::fabric {

// All that ib_fabric does. The options are its own.
void run_fabric_task(Task& task);

}  // namespace ibkit::fabric
