#pragma once

#include "bringup/job.h"

namespace ibkit::bringup {

// One task `plan` of a playbook.
struct Step {
    const char* name;  // the stage's, and after a dot a further word for all but its first step
    void (*plan)(Job&);
    // Gets the replies of each host that `plan` gave an order, before the next step.
    void (*take)(Job&, ClusterHost&, const Replies&) = nullptr;
};

struct Stage {
    std::string name;
    std::vector<Step> steps;
    bool is_of_hosts = false;   // each host has a record of it, and one that fails it is left out of the later stages
    bool needs_fabric = false;  // it is left out once the run is halted
    Strings dry_run = {};       // the modules whose dry run it plans by
    void (*conclude)(Job&) = nullptr;  // after its last step
    bool is_of_bringup = true;         // otherwise only its own playbook runs it, whatever the other stages have found
};

// In the order of playbooks/bringup.yml, and then the upgrade. The stage NAME is what NAME_stage() in stages/NAME.cpp
// gives.
const std::vector<Stage>& all_stages();

// The steps before a job's first stage, and after its last.
std::vector<Step> starting_steps();
std::vector<Step> finishing_steps();

}  // namespace ibkit::bringup
