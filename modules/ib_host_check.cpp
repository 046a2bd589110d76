#include "host_checks/host_task.h"

namespace ibkit {

void run_module(Task& task) { host_checks::run_host_task(task); }

}  // namespace ibkit
