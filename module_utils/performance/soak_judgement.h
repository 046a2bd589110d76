#pragma once

#include "performance/soak_journal.h"

namespace ibkit::performance {

// For each of the testbed's networks, its scan after the soak. Null where there is none.
using LaterScans = Networks;

// What the flows that have run prove.
struct SoakCoverage {
    SoakCoverage(const SoakRoutes& routes, const SoakJournal& journal, const LaterScans& later);

    std::vector<double> gigabits;  // by part
    std::vector<bool> is_loaded;   // by whole part
    std::set<Flow> rerouted;       // they prove nothing of the cables between switches
};

// One line on how far the soak is.
std::string describe_progress(const SoakRoutes& routes, const SoakJournal& journal);

// As ib_perf_plan returns it. Errors and flaps are for the later scans to judge. `skip_known` leaves out lost hosts.
Json judge_soak(const SoakRoutes& routes, const SoakJournal& journal, const LaterScans& later, bool skip_known,
                size_t most_findings);

}  // namespace ibkit::performance
