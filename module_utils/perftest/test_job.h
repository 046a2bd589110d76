#pragma once

#include "ansible/task.h"
#include "options/ib_perftest.h"

namespace ibkit::perftest {

// One call of ib_perftest: starts, collects or cancels the ends that run under a job's name.
void control_tests(Task& task, const IbPerftestOptions& options);

}  // namespace ibkit::perftest
