#pragma once

#include "fabric/checks/matching.h"
#include "fabric/known_hosts.h"

// Findings in the words of those who mend them.
namespace ibkit::fabric {

// Gives the fabric's nodes and ports the plan's racks, labels and cable IDs, and unnamed nodes its names.
void adopt_plans_words(NamedFabric& fabric, const Matching& matching, const NameMap& name_map);

// Gives each finding about the cables of one host that host, and its port if it is about only one.
void name_hosts(Assessment& assessment, const KnownHosts& hosts);

}  // namespace ibkit::fabric
