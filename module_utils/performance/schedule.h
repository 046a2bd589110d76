#pragma once

#include "performance/analysis.h"

namespace ibkit::performance {

enum class Schedule { quick, full };

// How many rounds `full` takes for all pairs. 0 for `quick`.
size_t fixed_rounds(const Testbed& testbed, Schedule schedule);

// Rounds, counted from 1, are planned by one of these three. No port is in two trials of a round.

// One of the fixed rounds.
std::vector<Trial> plan_all_pairs(const Analysis& analysis, size_t round);

// In the others, no two trials share a cable that is known or overload a slot, and an empty round is the end. `step`
// counts from the end of the fixed rounds.

// Tries the ports and cables that no round has tried.
std::vector<Trial> plan_coverage(const Analysis& analysis, size_t round, size_t step);

// Tries the suspects, and what an earlier round was to prove and did not. Unless `is_covered` by
// plan_coverage, it also tries other cables.
std::vector<Trial> plan_retests(const Analysis& analysis, size_t round, size_t step, size_t last_step, bool is_covered);

}  // namespace ibkit::performance
