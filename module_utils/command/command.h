#pragma once

#include "system/text.h"

namespace ibkit::command {

// `words` follow the program's name. Gives the exit status.
int run_command(const Strings& words);

}  // namespace ibkit::command
