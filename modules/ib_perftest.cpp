#include "perftest/test_job.h"

void ibkit::run_module(Task& task) { perftest::control_tests(task); }
