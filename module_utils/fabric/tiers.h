#pragma once

#include "fabric/topology.h"

namespace ibkit::fabric {

struct Level {
    int tier = 0;  // 1 for a leaf switch, 2 for a spine, and 0 for what is no switch
    int pod = 0;
};

// By node. Judged by the cables alone, since names follow no rule.
std::vector<Level> find_levels(const Topology& topology);

}  // namespace ibkit::fabric
