#pragma once

#include "ansible/task.h"

namespace ibkit::command {

// The program as the module `ibkit`: it installs itself, and keeps what a bring-up leaves for it.
void run_installation(Task& task);

}  // namespace ibkit::command
