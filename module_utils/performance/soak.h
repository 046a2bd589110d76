#pragma once

#include "ansible/task.h"
#include "options/ib_perf_plan.h"

namespace ibkit::performance {

// One call of ib_perf_plan with soak_minutes: takes the last timetable's results, and gives the next or the verdict.
void advance_soak(Task& task, const IbPerfPlanOptions& call);

}  // namespace ibkit::performance
