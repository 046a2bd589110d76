#include "fabric/task/fabric_task.h"

namespace ibkit {

void run_module(Task& task) { fabric::run_fabric_task(task); }

}  // namespace ibkit
