#pragma once

#include "bringup/stage.h"

// A rolling upgrade. It goes through the hosts in passes, a window of them at a time. The hosts of a window take turns:
// look, drain, change, check, resume. playbooks/stages/upgrade.yml has the plays.
namespace ibkit::bringup {

// upgrade.cpp: what there is to do.
bool has_upgrade(const Job& job, const ClusterHost& host);
bool needs_change(const Job& job, const ClusterHost& host);
// The hosts that have neither passed nor failed.
std::vector<ClusterHost*> hosts_to_upgrade(Job& job);

// upgrade_notes.cpp: what outlasts a run. A host has a note from before its change until it has passed.
Call read_upgrade_note();
void take_upgrade_note(ClusterHost& host, const ModuleResult& stored);
// The host's links, their rates, its addresses and its OpenSMs' ports, as they were before the change.
RecordData& before_upgrade(ClusterHost& host);
Call write_upgrade_note(const Job& job, ClusterHost& host);
Call remove_upgrade_note();
// Finds the hosts that are `held` and `unfinished`. Throws if the list cannot be read, or another upgrade is seen to
// run.
void recall_held_hosts(Job& job);
// Who keeps a host drained now, by its note.
enum class Holder : uint8_t { unknown, nobody, this_run, other_upgrade, other_playbook };
Holder read_holder(Job& job, const std::string& host);
// Brings the list up to date. If that fails, it stops the rollout.
bool list_held_hosts(Job& job);

// upgrade_checks.cpp: whether a host may go, and whether it has come back.
void remember_links(ClusterHost& host);
// Why the fabric cannot do without the host's subnet manager now; empty if it can.
std::string manager_objection(Job& job, ClusterHost& host);
// Of what the modules have said after the change.
Strings missed_targets(const ClusterHost& host, const ModuleResults& results);
Visit upgrade_check(Job& job, ClusterHost& host, size_t earlier_checks);
Strings faults_after_upgrade(Job& job, ClusterHost& host, const ModuleResults& results);
Strings linked_addresses(const ClusterHost& host);

// upgrade_turns.cpp: whose turn it is.
std::vector<Step> upgrade_turns();
bool has_waited_enough(Job& job);
void stop_upgrade(Job& job, const std::string& why);

// upgrade_summary.cpp
void sum_up_upgrade(Job& job);

}  // namespace ibkit::bringup
