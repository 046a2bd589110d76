#pragma once

#include "performance/verdict.h"

namespace ibkit::performance {

// The verdict as ib_perf_plan returns it. `skip_known` leaves out the findings that the run has from elsewhere.
Json describe_judgement(const Analysis& analysis, const Verdict& verdict, bool skip_known, size_t most_findings);

}  // namespace ibkit::performance
