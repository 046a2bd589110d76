#pragma once

#include "bringup/job.h"

// The steps that update the fabric's devices. The stages check and subnet_managers take some of them too.
namespace ibkit::bringup {

struct FirmwareStep {
    const char* name;
    const char* title;
    std::optional<VersionKind> kind;
    const char* criterion;           // its name in pass_fail_criteria
    const char* asked_by;            // the variable that turns it on
    std::vector<const char*> needs;  // further variables
    bool is_in_band;
    Call (*call)(Job&, const std::string& host);
};

// In NVIDIA's order.
std::vector<const FirmwareStep*> asked_firmware_steps(const Variables& variables);
// What is wrong with the variables, or with the files that they name. It sends those to the manager host.
std::string provide_firmware_input(Job& job);
// On each of `state.rollout_ways` in turn, until one stops. The result is of them all, and its `left_out` names the
// fabrics that it is not of.
ModuleResult call_firmware_step(Job& job, const FirmwareStep& step, bool dry, bool may_drop_links);
// Whether the rollout of drivers and adapter firmware over the hosts has stopped the flow.
bool hosts_have_stopped(Job& job);

// For the stage check: why the stage firmware would fail, as far as that shows before anything is installed.
std::string try_firmware_input(Job& job);
// For the stage subnet_managers. Gives whether they changed a switch. The stage firmware is the one to report a
// failure.
bool send_switch_commands_early(Job& job);

}  // namespace ibkit::bringup
