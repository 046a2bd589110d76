#pragma once

#include "fabric/checks/matching.h"

namespace ibkit::fabric {

// Adds one finding for each cause of a difference. The plan must outlive the assessment.
void compare_cabling(Assessment& assessment, const Matching& matching);

}  // namespace ibkit::fabric
