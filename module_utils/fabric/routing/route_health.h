#pragma once

#include "fabric/checks/assessment.h"
#include "fabric/mad/scanner.h"

namespace ibkit::fabric {

// The port that a user means by a host, an adapter or a GUID. `option` is for the error.
PortRef find_route_end(const NamedFabric& fabric, const std::string& option, const std::string& name);

void check_route(Assessment& assessment, const Route& route, PortRef from, PortRef to);

struct Hop {
    std::string link;  // in the direction of travel
    Rate rate;
    std::string health;
    Strings findings;
};
std::vector<Hop> describe_hops(const Assessment& assessment, const Route& route);

}  // namespace ibkit::fabric
