#pragma once

#include "report/report.h"

namespace ibkit::report {

// The verdict, the to-do list and what was not checked, short enough to end a playbook's output.
Strings render_summary(const Report& report);

}  // namespace ibkit::report
