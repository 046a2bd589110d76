#include "performance/verification.h"

namespace ibkit {

void run_module(Task& task) { performance::advance_verification(task, IbPerfPlanOptions(task.options)); }

}  // namespace ibkit
