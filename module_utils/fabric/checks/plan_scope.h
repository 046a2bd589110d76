#pragma once

#include "fabric/names.h"

namespace ibkit::fabric {

// The kinds of links that a plan is about. Sites keep hosts' cables and trunks in files of their own, and no plan of
// cables has the links inside a director.
struct PlanScope {
    struct Cables {
        std::vector<Cable> covered, left_out;
    };

    PlanScope(const Topology& plan, const Names& names);

    // Whether the plan would have that link of `topology` if it were meant.
    bool covers(const Topology& topology, const Cable& cable) const;
    // Links to aggregation nodes are in neither part.
    Cables divide(const Topology& topology) const;

    bool has_hosts = false, has_trunks = false, has_backplanes = false;
};

// Whether it is a cable between two switches, and not a link within a chassis.
bool joins_switches(const Topology& plan, const Names& names, const Cable& cable);

// A sentence for each kind of link that the plan leaves out.
Strings describe_gaps(const Topology& topology, const std::vector<Cable>& left_out);

}  // namespace ibkit::fabric
