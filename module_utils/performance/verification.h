#pragma once

#include "ansible/task.h"
#include "options/ib_perf_plan.h"

namespace ibkit::performance {

// One call of ib_perf_plan: takes the last timetable's results into the journal, and gives the next or the verdict.
void advance_verification(Task& task, const IbPerfPlanOptions& call);

}  // namespace ibkit::performance
