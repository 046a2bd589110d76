#pragma once

#include "bringup/job.h"

// The burn-in at the end of the stage verify: a scan, timetables that load every cable, and a scan that judges them.
namespace ibkit::bringup {

// 0 if this job has none.
double soak_minutes(Job& job);
// Throws if the soak that is asked for cannot run, or could not be judged.
void check_soak_input(Job& job);

void start_soak(Job& job);
// `results` are those of the timetable that has just run.
void continue_soak(Job& job, const Json& results);
void finish_soak(Job& job);

}  // namespace ibkit::bringup
