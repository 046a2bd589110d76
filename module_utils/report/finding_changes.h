#pragma once

#include "report/stored_report.h"

namespace ibkit::report {

struct FindingChanges {  // NOLINT(bugprone-exception-escape): an empty list allocates next to nothing
    Json differences = Json::array();
    // Those that are neither found nor known to be mended. The next run must not take them for new.
    Json unchecked = Json::array();
};

// Goes by check and location, place by place, since how places are grouped into findings changes from run to run.
FindingChanges compare_findings(StoredReport& earlier, StoredReport& now);

}  // namespace ibkit::report
