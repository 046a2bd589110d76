#pragma once

#include "fabric/checks/assessment.h"
#include "fabric/mad/scanner.h"

// The subnet managers that a scan found, and the links that wait for one.
namespace ibkit::fabric {

// The master first, then by priority.
std::vector<Manager> ranked_managers(const Topology& topology);
// `expected` are port GUIDs. If there are none, any master will do.
bool has_wanted_master(const Topology& topology, const std::vector<Guid>& expected);

// Those whose link is up, but in Init or Armed.
std::vector<Cable> waiting_cables(const Topology& topology);

struct WantedManagers {
    std::vector<std::vector<Guid>> hosts;  // the ports of each
    bool of_several_fabrics = false;       // then only the ports on this one count

    // Of each host's ports, those that run a manager, or else its first.
    std::vector<Guid> ports_in_use(const Topology& topology) const;
};

// Gives the last answer, with a master or without.
Topology wait_for_master(const ScanSettings& settings, const WantedManagers& managers, std::chrono::seconds timeout);

void check_managers(Assessment& assessment, const std::vector<Guid>& expected);

}  // namespace ibkit::fabric
