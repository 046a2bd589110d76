#pragma once

#include "fabric/checks/assessment.h"

namespace ibkit::fabric {

// Adds one finding for each cause of a difference. `plan` must outlive the assessment.
void compare_cabling(Assessment& assessment, const NamedFabric& plan);

}  // namespace ibkit::fabric
