#pragma once

#include "bringup/mailbox.h"

// The planner decides all that a bring-up does. CONTRIBUTING.md describes how it works with the playbooks.
namespace ibkit::bringup {

struct StepRequest {
    std::string step;
    std::string playbook = {};
    size_t batch = 0;
    Strings lost = {};  // hosts that Ansible has dropped
};

// Takes the replies to the step before, and plans this one; the step `record` does only the first. Gives the result.
Json take_step(const Mailbox& mailbox, Caller& caller, const StepRequest& request);

}  // namespace ibkit::bringup
