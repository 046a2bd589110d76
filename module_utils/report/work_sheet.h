#pragma once

#include "report/report.h"

namespace ibkit::report {

// The to-do list as CSV. A cable has one row, however many findings name it.
std::string render_work_sheet(const Report& report);

}  // namespace ibkit::report
