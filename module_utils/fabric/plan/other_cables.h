#pragma once

#include "fabric/plan/site.h"

namespace ibkit::fabric {

// Leaves of a site's whole cabling only the cables on ports of InfiniBand switches. Gives how many others there were.
size_t drop_other_cables(CablePlan& plan, const Site& site);

}  // namespace ibkit::fabric
