#include "perftest/test_job.h"

namespace ibkit {

void run_module(Task& task) { perftest::control_tests(task, IbPerftestOptions(task.options)); }

}  // namespace ibkit
