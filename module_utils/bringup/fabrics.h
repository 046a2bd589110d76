#pragma once

#include "bringup/job.h"

// What a run remembers of the fabrics. A fabric is known by the hosts' ports that were found on it, and keeps its
// number, and with it its baseline, whichever host scans it and in whatever order the fabrics are found.
namespace ibkit::bringup {

inline constexpr int kMostFabrics = 16;

// Takes the record `fabrics` out of those that the manager host keeps, if they have one.
void recall_fabrics(Job& job, std::vector<Record>& kept);
// A partial run goes by the whole cluster's numbers and burners too.
void recall_fabrics_of_whole_runs(Job& job);
void keep_fabrics_for_all_runs(Job& job);
// A host that stands in for the manager host takes over the controller's copies of the last scans.
void inherit_snapshots(Job& job);
// Where that record is lacking, the last scans' snapshots tell the same. Asks at most once in a job.
void recall_fabrics_from_snapshots(Job& job);
// Null if no fabric is known.
std::optional<Record> fabrics_record(const Job& job);
// Whether the manager host knows of just one fabric, which had every port with a link.
bool is_known_as_one_fabric(Job& job);

Fabric& fabric_numbered(Job& job, int number);
Fabric* fabric_with_port(Job& job, const std::string& guid);
// Of those that still have a port.
size_t count_fabrics(const Job& job);

// The cluster ports with a link, of the hosts that may scan, in the order in which they are tried: a burner's on its
// fabric first, then the manager host's, then the subnet managers'.
std::vector<ScanPort> linked_ports(Job& job);

// Where the manager host keeps a fabric's last scan, and where the controller's copies are.
std::string kept_folder(int fabric, bool is_partial);
std::string controllers_folder(const Job& job, int fabric, const char* below = "");

}  // namespace ibkit::bringup
