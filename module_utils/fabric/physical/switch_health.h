#pragma once

#include "fabric/checks/assessment.h"
#include "fabric/physical/readings.h"

namespace ibkit::fabric {

void check_switch_health(Assessment& assessment, const std::vector<SwitchHealth>& switches);

}  // namespace ibkit::fabric
