#include "performance/verification.h"

void ibkit::run_module(Task& task) { performance::advance_verification(task); }
