#pragma once

#include "fabric/checks/assessment.h"

namespace ibkit::fabric {

// Finds hosts with fewer cabled ports than like hosts have. For a fabric without a plan.
void check_cards(Assessment& assessment);

}  // namespace ibkit::fabric
