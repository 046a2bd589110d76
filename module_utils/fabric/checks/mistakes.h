#pragma once

#include "fabric/checks/assessment.h"
#include "fabric/checks/differences.h"

namespace ibkit::fabric {

// Adds one finding for each mistake that explains wrong cables. Gives the planned cables that none of those is.
std::vector<Cable> report_mistakes(Assessment& assessment, Differences differences);

}  // namespace ibkit::fabric
