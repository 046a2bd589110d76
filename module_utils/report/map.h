#pragma once

#include "fabric/checks/assessment.h"
#include "report/report.h"

namespace ibkit::report {

// With the panel's and the plan's words.
FabricEnd end_at(const fabric::NamedFabric& fabric, fabric::PortRef at);

// Adds the nodes and links, and the nodes that the fabric's findings miss. Gives each node's index in the report.
std::vector<size_t> add_map(Report& report, const fabric::NamedFabric& fabric, int number);

}  // namespace ibkit::report
