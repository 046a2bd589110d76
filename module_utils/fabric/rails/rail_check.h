#pragma once

#include "fabric/checks/matching.h"
#include "fabric/known_hosts.h"

namespace ibkit::fabric {

// Finds hosts whose adapters are on other leaves than their peers' are. What the plan has judged is left to it, so this
// comes after compare_cabling. `matching` is null without a plan.
void check_rails(Assessment& assessment, const KnownHosts& known, const Matching* matching);

}  // namespace ibkit::fabric
