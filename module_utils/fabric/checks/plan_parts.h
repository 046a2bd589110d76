#pragma once

#include "fabric/checks/assessment.h"

// A plan may cover several fabrics. A part of it is switches that cables join, with the hosts' ports on them.
namespace ibkit::fabric {

struct PlanPart {
    std::string name;  // follows from the plan alone
    bool found = false;
};

struct PlanShare {
    std::vector<PlanPart> parts;  // by name
    Topology topology;            // of those that were found
};

PlanShare share_of_plan(const NamedFabric& plan, const NamedFabric& fabric);

}  // namespace ibkit::fabric
