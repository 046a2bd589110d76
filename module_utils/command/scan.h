#pragma once

#include "command/result_page.h"
#include "command/scan_request.h"
#include "fabric/task/fabric_task.h"

namespace ibkit::command {

// One scan, or one reading of the source. `concluded` sees the fabric, unless the scan fails before.
// Of `further`, the calls `finished` and `source_read` are made.
Outcome scan_once(const ScanRequest& request, const decltype(fabric::Observer::concluded)& concluded,
                  const fabric::Observer& further = {});
// The open or the acknowledged ones, as a snapshot has them.
Findings findings_with_all_ends(const fabric::Assessment& assessment, bool acknowledged);

}  // namespace ibkit::command
