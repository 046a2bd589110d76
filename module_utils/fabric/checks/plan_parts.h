#pragma once

#include "fabric/checks/assessment.h"

// A plan may cover several fabrics. A part of it is switches that cables join, with the hosts' ports on them.
namespace ibkit::fabric {

struct PlanPart {
    std::string name;  // follows from the plan alone
    bool found = false;
    bool has_trunks = false;  // cables between its switches
};

struct PlanShare {
    std::vector<PlanPart> parts;  // by name
    Topology topology;            // of those that were found

    // Whether the parts that were not found must be other fabrics. A plan that leaves out the cables between switches
    // has a part for each leaf, and a dead leaf is no other fabric.
    bool is_rest_elsewhere() const;
};

std::string describe_absent_part(const std::string& name);

PlanShare share_of_plan(const NamedFabric& plan, const NamedFabric& fabric);

}  // namespace ibkit::fabric
