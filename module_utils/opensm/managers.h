#pragma once

#include "ansible/task.h"
#include "opensm/opensm.h"

namespace ibkit::opensm {

// Looks at the fabric, converges on the settings, and waits until each manager is at work. Fills the task's result.
void run_managers(Task& task, const Settings& settings, const Supervision& supervision);

}  // namespace ibkit::opensm
