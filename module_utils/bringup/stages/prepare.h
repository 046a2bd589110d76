#pragma once

#include "bringup/job.h"

namespace ibkit::bringup {

// Adds what the roles' variables need to know, for the dry run and for the real one alike.
void add_software_flags(Job& job, const ClusterHost& host, Order& order);

// The data of a host's record: its versions and cards, as the dry run foresaw them and `results` left them.
RecordData prepared_data(const ClusterHost& host, const ModuleResults& results);
// Once the host has rebooted, and `results` are those of the modules that ran after that.
void activate_versions(const ClusterHost& host, const ModuleResults& results, RecordData& data);
// Makes the data that one job would have recorded, of the playbook prepare's and the playbook adapters'.
void add_first_part(const RecordData& first, RecordData& second);

}  // namespace ibkit::bringup
