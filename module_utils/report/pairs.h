#pragma once

#include "report/report.h"

// The measurements in a run's records.
namespace ibkit::report {

// From the record `performance`, whose findings are the verdict on them.
void take_judged_pairs(Report& report, const Record& record);

void add_lack_of_measurements(Report& report);

}  // namespace ibkit::report
