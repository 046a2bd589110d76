#pragma once

#include "fabric/checks/assessment.h"

// Links that run below what their ends support, the plan has, or links like them reach.
namespace ibkit::fabric {

void check_rates(Assessment& assessment);

}  // namespace ibkit::fabric
