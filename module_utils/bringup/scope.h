#pragma once

#include "bringup/job.h"

// Which hosts and which stages a job is about.
namespace ibkit::bringup {

// These take what _call_inventory of plugins/action/plan.py gives.
void choose_hosts(Job& job, const Json& inventory);
void choose_stages(Job& job, const Json& tags);
// Throws if the job needs the whole cluster, and is a slice or has no one manager host.
void refuse_part_of_cluster(const Job& job, size_t began_with);

// Sets the hosts aside that the values of infiniband_maintenance name. Other names stay to be found on the fabric.
void take_maintenance(Job& job, const Json& values, const Json& groups);
// Those that are named by a GUID or by their own host name, which show only once they are read.
void match_maintenance_with_read_hosts(Job& job);
// Throws on a name that is neither in the inventory, nor in the cabling plan, nor on the fabric.
void find_maintenance_on_fabric(Job& job);

void leave_out_hosts_without_infiniband(Job& job);
void choose_manager(Job& job);
// The host that would be the manager host if it were not in maintenance; empty if there is none.
std::string manager_in_maintenance(const Job& job);
// Whether one of the inventory's groups makes it a manager host.
bool is_appointed_manager(const Job& job, const std::string& host);

// What the report says of all this.
void update_scope_record(Job& job);

}  // namespace ibkit::bringup
