#pragma once

#include "fabric/checks/assessment.h"
#include "fabric/routing/credit_loops.h"
#include "fabric/tiers.h"

// Broken routes and credit loops, in words.
namespace ibkit::fabric {

// Routes over a cable that has an error of its own are added to that finding, unless `known` covers it.
void report_dead_ends(Assessment& assessment, const SwitchGraph& graph, const RouteSurvey& survey,
                      const std::vector<Acknowledgement>& known);
void report_credit_loop(Assessment& assessment, const SwitchGraph& graph, const CreditLoop& loop,
                        const std::vector<Level>& levels);

}  // namespace ibkit::fabric
