#pragma once

#include "report/report.h"

namespace ibkit::report {

// For each finding that follows from another, that other one, which follows from none. Both are indexes into the
// report's. A cause is at least as severe as its effect.
std::map<size_t, size_t> find_causes(const Report& report);

}  // namespace ibkit::report
