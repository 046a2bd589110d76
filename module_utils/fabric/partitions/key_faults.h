#pragma once

#include "fabric/partitions/wanted_keys.h"

namespace ibkit::fabric::partitions {

using Ports = std::vector<PortRef>;

// The ports that a manager has given their keys: the active ones of hosts and routers. A switch's own table is left
// out, since it holds only a few keys, and so is an aggregation node's, which SHARP changes for each job.
Ports judged_ports(const Topology& topology);

// What is wrong with the tables as they are in a topology. What follows from another fault is left out.
struct KeyFaults {
    KeyFaults(const Topology& topology, const WantedKeys* wanted);

    std::map<KeyDifference, Ports> unlike_file;
    std::map<uint16_t, Ports> blocked;       // by key: the ports whose switch port lacks it
    Ports without_default;                   // they cannot reach the manager
    std::optional<PortRef> limited_manager;  // nor can limited members of the default partition
    std::map<uint16_t, Ports> only_limited;  // by key: its members
    bool has_all_tables = true;              // otherwise a partition's full member may be among the others

    // The ports whose tables decide these faults. None if there is no fault.
    Ports suspects(const Topology& topology) const;
    bool operator==(const KeyFaults&) const = default;
};

}  // namespace ibkit::fabric::partitions
