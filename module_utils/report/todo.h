#pragma once

#include "report/report.h"

namespace ibkit::report {

// One job: the findings at one cable or adapter, or the same finding at many hosts or devices, with their effects.
struct Todo {
    Severity severity;
    Area area;
    std::string check;
    Strings lines;
    std::vector<size_t> findings;  // indexes into the report's
};

// The worst first. Each finding is in exactly one job. A line names up to `most_ranges` ranges of hosts.
std::vector<Todo> todo_list(const Report& report, size_t most_ranges = SIZE_MAX);

}  // namespace ibkit::report
