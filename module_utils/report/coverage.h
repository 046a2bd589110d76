#pragma once

#include "report/report.h"

// How much a run has looked at, in words for people and in lists for the next run's comparison.
namespace ibkit::report {

struct AreaCoverage {
    Strings counts;        // what the area's verdict is on
    Strings left_out;      // what it is not on
    Strings checked;       // each thing that was checked
    bool in_part = false;  // hosts or parts of the fabric that it should cover were out of reach
};
AreaCoverage coverage_of(const Report& report, Area area);

// From a host's record of the stage host_checks.
void note_host_checks(Report& report, const Record& record);
// Whether that stage makes the findings of this check.
bool is_host_check(std::string_view check);

}  // namespace ibkit::report
