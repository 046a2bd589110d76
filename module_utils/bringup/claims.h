#pragma once

#include "bringup/job.h"

// Addresses and GUIDs that two hosts share, also where one of them is outside the run.
namespace ibkit::bringup {

// As a record of the stage check has them.
RecordData as_data(const Claims& claims);
bool compares_claims(Job& job);
// What the manager host has kept of each host, from the last check.
std::vector<Record> remembered_claims(Job& job);

// The steps `outside` and `duplicates`.
void order_outside_reads(Job& job);
void take_outside_read(Job& job, ClusterHost& host, const Replies& replies);
void refuse_duplicates(Job& job);

}  // namespace ibkit::bringup
