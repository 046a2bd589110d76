#pragma once

#include "bringup/survey.h"

// What the measurements share with the soak, which follows them in the same stage.
namespace ibkit::bringup {

// The options of ib_perf_plan that say how flows run, with those hosts.
Json pairing_options(Job& job, const std::vector<ClusterHost*>& hosts);
// An item of its `fabrics`.
Json as_routes(Job& job, const Scanned& scan, const std::string& snapshot);
// Gives each host that may be loaded its ends of the plan's timetable.
void order_tests(Job& job, const ModuleResult& plan);
// One play runs the `count` timetables that are certain to come. Each retest then has a play of its own hosts.
void play_timetables(Job& job, size_t count);

}  // namespace ibkit::bringup
