#pragma once

#include "fabric/checks/matching.h"

namespace ibkit::exports {

// A cable's end as the plan writes it. `port` is empty where that is only the port's number.
struct PlannedWords {
    std::string node, port;
};

// One fabric, as its last scan found it and as it should be.
struct Fabric {
    // `matching` is null without a plan.
    Fabric(int fabric_number, fabric::Topology scanned, const fabric::NameMap& names, const fabric::Matching* matching);

    int number;
    fabric::NamedFabric found;
    // The same nodes, and then those that are off, with the cables that the plan has or earlier scans saw.
    fabric::NamedFabric whole;
    std::map<fabric::PortRef, PlannedWords> planned;  // by the port of `found`
    Strings hosts;                                    // by node of `whole`: its host's name in Slurm, or empty

    // Its own, or else the plan's. Bytes, and empty if it has neither.
    std::string name_of_node(uint32_t node) const;
};

}  // namespace ibkit::exports
