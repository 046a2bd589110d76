#include "options/ib_planner.h"

#include "ansible/task.h"
#include "bringup/planner.h"
#include "bringup/socket_caller.h"

namespace ibkit {

void run_module(Task& task) {
    const IbPlannerOptions options(task.options);
    bringup::SocketCaller caller(options.socket);
    const bringup::StepRequest request{options.step, options.playbook, static_cast<size_t>(options.batch),
                                       options.lost};
    task.result.update(bringup::take_step(bringup::Mailbox(options.folder), caller, request));
}

}  // namespace ibkit
