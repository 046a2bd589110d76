#pragma once

#include "command/result_page.h"
#include "command/scan_request.h"
#include "fabric/task/fabric_task.h"

namespace ibkit::command {

// One scan, or one reading of the source. `concluded` sees the fabric, unless the scan fails before.
Outcome scan_once(const ScanRequest& request, const decltype(fabric::Observer::concluded)& concluded);

}  // namespace ibkit::command
