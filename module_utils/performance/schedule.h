#pragma once

#include "performance/analysis.h"

namespace ibkit::performance {

enum class Schedule { quick, full };

// How many rounds `full` takes for all pairs. 0 for `quick`.
size_t fixed_rounds(const Testbed& testbed, Schedule schedule);

// Rounds, counted from 1, are planned by one of these three. No port is in two trials of a round.

// One of the fixed rounds.
std::vector<Trial> plan_all_pairs(const Analysis& analysis, size_t round);

// In the others, no two trials share a cable that is known or overload a host's link, and an empty round is the end.

// For each of a port's turns. Later rounds would find few untried cables.
inline constexpr size_t kExploringRounds = 4;

// Tries the ports and cables that no round has tried. `step` counts from the end of the fixed rounds.
std::vector<Trial> plan_coverage(const Analysis& analysis, size_t number, size_t step);

struct RetestStep {
    size_t left = 0;          // rounds that may follow this one
    bool is_covered = false;  // by plan_coverage
};

// Tries the suspects, and what an earlier round was to prove and did not. Unless that is covered, also other cables.
std::vector<Trial> plan_retests(const Analysis& analysis, size_t number, RetestStep step);

}  // namespace ibkit::performance
