#pragma once

#include "bringup/batches.h"

namespace ibkit::bringup {

// The stages prepare and upgrade plan by the dry run of these.
const Strings& prepared_modules();
Strings refusals_of(const ClusterHost& host);
bool changes_driver(const ClusterHost& host);
RolloutEntry rollout_entry_of(const Job& job, const ClusterHost& host);

// For roles/infiniband_stage/tasks/change.yml, with neither a drain nor a reboot.
Order install_order(Job& job, const ClusterHost& host);
// Makes the data of the host's record from the replies to that.
void take_installed(Job& job, ClusterHost& host, const Replies& replies);
// Reads the host's facts once those ports have a link.
Call await_links(Job& job, const ClusterHost& host, const CanaryPorts& ports);

// Adds what the roles' variables need to know, for the dry run and for the real one alike.
void add_software_flags(Job& job, const ClusterHost& host, Order& order);

// The data of a host's record: its versions and cards, as the dry run foresaw them and `results` left them.
RecordData prepared_data(const ClusterHost& host, const ModuleResults& results);
// Once the host has rebooted, and `results` are those of the modules that ran after that.
void activate_versions(const ClusterHost& host, const ModuleResults& results, RecordData& data);
// Makes the data that one job would have recorded, of the playbook prepare's and the playbook adapters'.
void add_first_part(const RecordData& first, RecordData& second);

}  // namespace ibkit::bringup
