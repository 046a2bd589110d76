#pragma once

#include "ansible/task.h"

namespace ibkit::opensm {

// Installs the package if it is missing, and keeps its service from starting.
void install_opensm(Task& task);

}  // namespace ibkit::opensm
