#pragma once

#include "results/checks.h"
#include "results/finding.h"

namespace ibkit::report {

using Place = std::vector<FabricEnd>;  // the two ends of a cable, or one port or node

// What a host's name in the inventory and its adapter's label on the fabric have in common.
std::string key_of_host(const std::string& name);
// "mlx5_0" of "gpu01 mlx5_0".
std::string device_in(const FabricEnd& end);
// "leaf01 port 33 (label 17/1, rack R4, U30)", with what is known of that.
std::string in_technicians_words(const FabricEnd& end);

// A cable that a missing switch has taken with it.
struct MissingCable {
    Place ends;
    std::array<bool, 2> is_switch;
};

// A finding as the report shows it.
struct Fault : Finding {
    Area area = Area::hosts;
    std::string pattern = {};  // what it has in common with the same fault elsewhere, if one action mends them all
    std::string subject = {};  // what sets it apart from those
    Place own_cable = {};      // of the host's port that it names, from the snapshot
    int fabric = 0;            // that its places are on, if that is known
    std::string stage = {};    // that found it, unless a scan or the report itself did
    bool single_ends = false;  // although its check mostly names cables
    std::vector<MissingCable> missing = {};

    std::vector<Place> places() const;
    // Then later stages did not see the host.
    bool took_a_host_out() const { return area == Area::hosts && check_named(check).is(Check::takes_host_out); }
};

struct AcknowledgedFault : Fault {
    std::string reason = {};
};

}  // namespace ibkit::report
