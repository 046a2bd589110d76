#pragma once

#include "performance/soak_routes.h"

namespace ibkit::performance {

// Whether a cable is loaded in each direction that routes use. `carries` tells that of one direction.
template <typename Carries>
bool is_loaded(const SoakRoutes& routes, Part part, const Carries& carries) {
    const Part back = routes.reverse(part);
    return (!routes.is_used(part) || carries(part)) && (!routes.is_used(back) || carries(back));
}

// Few sets of flows, such that each of the `wanted` cables is loaded by one of them in both directions at once. In a
// set, each port sends one flow and receives one, and as many other cables are loaded as can be. `wanted` is by whole
// part. The same input gives the same sets.
std::vector<Flows> plan_sets(const SoakRoutes& routes, std::vector<bool> wanted, const std::set<Flow>& banned);

}  // namespace ibkit::performance
