#pragma once

#include "performance/schedule.h"

// A timetable is the rounds that the hosts get in one task. The first has all that a healthy cluster needs, unless that
// is too much for one. Each retest has a timetable to itself, so nothing runs beside it that the plan does not know of.
namespace ibkit::performance {

struct Timetable {
    size_t rounds = 0;  // none: the verification is finished
    std::vector<Trial> trials = {};
    size_t certain = 0;  // how many timetables are certain to come, this one included
};

// `duration` is that of a bandwidth test in seconds, or 0.
Timetable plan_timetable(const Analysis& analysis, const Journal& journal, Schedule schedule, long duration);

// For each trial, the earlier ones that must have ended before it starts: the last to use each of its cables. A host
// keeps its own rounds in order. The fixed rounds share cables anyway, and wait for none.
std::vector<std::vector<size_t>> find_predecessors(const Testbed& testbed, const std::vector<Trial>& trials,
                                                   size_t fixed_rounds);

}  // namespace ibkit::performance
