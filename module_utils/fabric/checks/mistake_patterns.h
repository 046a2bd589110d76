#pragma once

#include "fabric/checks/assessment.h"
#include "fabric/checks/differences.h"

// The mistakes that put many cables wrong at once. Each function takes its moves out of the differences.
namespace ibkit::fabric {

// Switches, or hosts, that have each other's cables: they are in each other's place, or have each other's name.
std::vector<Moves> take_exchanged(Differences& differences, const NamedFabric& fabric, NodeKind kind);
// Hosts whose cables lead to the right switch ports, but from the wrong adapters.
std::vector<Moves> take_crossed_rails(Differences& differences, const NamedFabric& fabric);
// Rows of plugs that are the same number of ports off. A plug that the row has pushed to its other end comes last.
std::vector<Moves> take_shifted(Differences& differences, const NamedFabric& fabric);

}  // namespace ibkit::fabric
