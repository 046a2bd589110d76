#pragma once

#include "report/report.h"

namespace ibkit::report {

inline constexpr std::string_view kElsewhere = "it does not touch the hosts that return to service";

// In a return to service, a scan's findings count only if the planner's record `own_faults` has them, and as severely
// as it says. The others are acknowledged, for the reason kElsewhere. Call it again once a snapshot has brought them
// back.
void keep_own_faults(Report& report, const std::vector<Record>& records);

}  // namespace ibkit::report
