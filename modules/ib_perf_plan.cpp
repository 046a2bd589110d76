#include "performance/soak.h"
#include "performance/verification.h"

namespace ibkit {

void run_module(Task& task) {
    const IbPerfPlanOptions options(task.options);
    if (options.soak_minutes != 0) return performance::advance_soak(task, options);
    performance::advance_verification(task, options);
}

}  // namespace ibkit
