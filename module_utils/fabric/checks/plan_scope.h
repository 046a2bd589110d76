#pragma once

#include "fabric/checks/assessment.h"

namespace ibkit::fabric {

// The kinds of links that a plan is about. Sites keep hosts' cables and trunks in files of their own, and no plan of
// cables has the links inside a director.
struct PlanScope {
    explicit PlanScope(const NamedFabric& plan);

    // Whether the plan would have that link of `topology` if it were meant.
    bool covers(const Topology& topology, const Cable& cable) const;
    // A sentence for each kind of link that `topology` has and the plan leaves out.
    Strings gaps_in(const Topology& topology) const;

    bool has_hosts = false, has_trunks = false, has_backplanes = false;
};

}  // namespace ibkit::fabric
