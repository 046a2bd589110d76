#pragma once

#include "fabric/checks/assessment.h"

// Tells a link's flaps from the restarts of its ends.
namespace ibkit::fabric {

// What became of a link between two scans.
struct LinkDowns {
    std::array<PortRef, 2> ends;                          // a switch's first
    std::array<std::optional<uint32_t>, 2> counted = {};  // by each end. Empty if that is not known
    bool has_one_end_reset = false;
    bool was_away = false;                  // an end was off or starting at one of the scans
    bool is_on_purpose = false;             // as links_restarted says
    std::optional<bool> has_rebooted = {};  // its host, if that tells

    uint32_t most() const { return std::max(counted[0], counted[1]).value_or(0); }
    uint32_t least() const { return counted[0] && counted[1] ? std::min(counted[0], counted[1]).value_or(0) : most(); }
};

// For each of `links`: whether it went down more often than restarts explain.
std::vector<bool> find_flaps(const NamedFabric& fabric, const std::vector<LinkDowns>& links);

}  // namespace ibkit::fabric
