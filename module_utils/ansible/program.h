#pragma once

#include "ansible/task.h"

namespace ibkit {

// The argument names a file of flat JSON, as for any binary module of Ansible; "-" is standard input.
// Prints the result, and gives the exit status.
int run_as_module(int argc, char** argv, std::string_view option_table, const std::function<void(Task&)>& module);

}  // namespace ibkit
