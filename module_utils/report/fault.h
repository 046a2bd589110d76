#pragma once

#include "results/checks.h"
#include "results/finding.h"

namespace ibkit::report {

using Place = std::vector<FabricEnd>;  // the two ends of a cable, or one port or node

// A finding as the report shows it.
struct Fault : Finding {
    Area area = Area::hosts;
    std::string pattern = {};  // what it has in common with the same fault elsewhere, if one action mends them all
    std::string subject = {};  // what sets it apart from those
    Place own_cable = {};      // of the host's port that it names, from the snapshot
    int fabric = 0;            // that its places are on, if that is known

    std::vector<Place> places() const;
    // Then later stages did not see the host.
    bool took_a_host_out() const { return area == Area::hosts && check_named(check).is(Check::takes_host_out); }
};

}  // namespace ibkit::report
