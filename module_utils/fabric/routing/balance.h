#pragma once

#include "fabric/checks/assessment.h"
#include "fabric/routing/route_survey.h"
#include "fabric/tiers.h"

// How well a tree's routes and cables carry traffic from all to all.
namespace ibkit::fabric {

// Whether every cable between switches joins two tiers, and nearly all hosts are on the lowest.
bool is_tree(const SwitchGraph& graph, const std::vector<Level>& levels);

// These are for a tree.
void check_balance(Assessment& assessment, const SwitchGraph& graph, const RouteSurvey& survey,
                   const std::vector<Level>& levels);
void measure_bisection(RoutingFigures& figures, const SwitchGraph& graph, const std::vector<Level>& levels);

}  // namespace ibkit::fabric
