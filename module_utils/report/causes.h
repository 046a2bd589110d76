#pragma once

#include "report/report.h"

namespace ibkit::report {

// For each finding that follows from another, that other one, which follows from none. Both are indexes into the
// report's. A cause is at least as severe as its effect.
std::map<size_t, size_t> find_causes(const Report& report);

// Drops a host's finding of its port's rate where the scan has that of the same cable.
void drop_repeated_rates(Report& report);

}  // namespace ibkit::report
