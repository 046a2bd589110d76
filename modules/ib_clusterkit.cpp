#include "performance/clusterkit_run.h"

namespace ibkit {

void run_module(Task& task) { performance::run_clusterkit(task, IbClusterkitOptions(task.options)); }

}  // namespace ibkit
