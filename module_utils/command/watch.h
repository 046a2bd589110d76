#pragma once

#include "command/scan_request.h"

namespace ibkit::command {

// `ibkit scan --watch`. It returns when nothing is left. On Ctrl-C the program exits with the last scan's status.
Status watch(const ScanRequest& request, const Arguments& arguments);

}  // namespace ibkit::command
