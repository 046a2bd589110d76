#pragma once

#include "exports/cluster.h"

// The fabrics as a scheduler needs them: a tree in which each host has one place.
namespace ibkit::exports {

// The leaves that serve the same hosts, as those of a unit's rails do.
struct LeafGroup {
    std::string name;  // of one of them, as bytes
    Strings hosts;
};
using Pod = std::vector<LeafGroup>;  // groups that share their spines
using Island = std::vector<Pod>;     // no cable and no host leads from one to another

// All in the order of their names.
std::vector<Island> find_host_trees(const Cluster& cluster);

}  // namespace ibkit::exports
