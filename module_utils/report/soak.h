#pragma once

#include "report/report.h"

namespace ibkit::report {

// What was loaded, and which error rate that rules out: a sentence or two each.
Strings describe_soak(const SoakFigures& soak);

// What the scans after the soak found. It comes after the findings of the run's last scan.
void take_soak_scans(Report& report, const Record& soak);

// The stage health judges a time that includes the soak, so it finds the same faults again.
void merge_repeats_of_soak(Report& report);

}  // namespace ibkit::report
