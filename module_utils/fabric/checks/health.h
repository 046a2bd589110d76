#pragma once

#include "fabric/checks/assessment.h"

namespace ibkit::fabric {

void check_completeness(Assessment& assessment);
// Duplicates, silent nodes, the links' states and rates, uplinks and firmware. After compare_cabling, if that runs.
void check_health(Assessment& assessment);

}  // namespace ibkit::fabric
