#pragma once

#include "fabric/checks/assessment.h"
#include "fabric/mad/route_reader.h"

namespace ibkit::fabric {

// Checks `topology.routes` and sets their figures. After the other checks of links. `reader` is null for a snapshot.
void check_routes(Assessment& assessment, RouteReader* reader, const std::vector<Acknowledgement>& known);

}  // namespace ibkit::fabric
