#pragma once

#include "bringup/job.h"

// Who may be disturbed, and who goes back into service. A host is disturbed when its driver's packages change, a card
// is burnt or reset, it reboots, it is loaded, or it loses a link.
namespace ibkit::bringup {

enum class Clearance : uint8_t { go, drain_first, never };

// Whether it is we who keep the host drained, or have tried to.
bool is_ours(Drain drain);

// Every step that disturbs a host asks this.
Clearance may_disturb(Job& job, const ClusterHost& host);
// Why the host must not be rebooted, if it had jobs when it was read and nothing drains it; otherwise empty. The reboot
// itself looks again.
std::string objection_to_reboot(const ClusterHost& host);

// Adds the tasks of roles/infiniband_stage/tasks/drain.yml, if the host must be drained first.
void add_drain(Job& job, const ClusterHost& host, Order& order);
// Has the play in playbooks/common/drain.yml drain those of the hosts that need it.
void order_drains(Job& job, const std::vector<ClusterHost*>& hosts);
void take_drain_replies(ClusterHost& host, const Replies& replies);
// A step's `take` for that play.
void fail_unless_drained(Job& job, ClusterHost& host, const Replies& replies);

// Has those of the hosts resumed that this run has drained, and that have passed.
void order_resumes(Job& job, const Strings& hosts);
// Whether it has passed or not. `order` has further flags for the resume tasks.
void order_resume(Job& job, const ClusterHost& host, Order order = {});
void take_resume(Job& job, ClusterHost& host, const Replies& replies);
// What the user's tasks have set infiniband_resumed to, if anything.
std::optional<bool> says_resumed(const Replies& replies);

Call read_drain_note();
// The call that makes the host's note say whether we keep it drained. The note has a record for each stage that it is
// drained for, whose message is the job's process.
Call drain_note(Job& job, const ClusterHost& host, Drain drain);
// Throws if another process wrote the host's note, and still runs on this controller.
void refuse_if_still_held(Job& job, const ClusterHost& host);
// Those that we have drained and not resumed, in this run or before. A return to service adds those that it found so.
Strings left_drained(Job& job);
// Whether no earlier run holds anything against it.
bool is_drained_only_as_reference(const ClusterHost& host);

// Adds a host without work to the next play. Ansible ends a playbook when all hosts of a play are unreachable, which
// they may become in the user's own tasks.
void add_idle_host(Job& job);

}  // namespace ibkit::bringup
