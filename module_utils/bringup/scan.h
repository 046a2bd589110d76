#pragma once

#include "bringup/job.h"

// One call of ib_fabric, on one fabric.
namespace ibkit::bringup {

enum class Scan : uint8_t {
    names,        // only to see which of the names in maintenance are there
    extent,       // only to see which ports, and which of some names, are there
    master,       // waits for a master subnet manager
    discover,     // keeps a snapshot
    health,       // and judges the counters' growth since the last one
    before_load,  // keeps the routes
    after_load,
    before_soak,  // these two keep snapshots of their own, with the routes
    after_soak,
};

inline constexpr const char* kBeforeSoak = "/before-soak.json";
inline constexpr const char* kAfterSoak = "/after-soak.json";

// Whether infiniband_fabric_options confines the run to one fabric, by naming a port of the manager host.
bool names_own_port(Job& job);
// Of a host of ib_subnet_managers. If it was not read, they are as the manager host remembers them; none if it does
// not.
Strings guids_of_manager(Job& job, const std::string& name);
// Fetches the files that the scan writes, too; `is_fetched` in the result says that it has. `names` are for an extent.
ModuleResult scan_fabric(Job& job, Scan kind, int fabric, const ScanPort& from, const Strings& names = {});
// Which of the names in maintenance are in the fabric's last snapshot.
ModuleResult match_names_in_last_scan(Job& job, int fabric);
// The options that say how to reach the fabric, which the rollouts share.
Json fabric_access(Job& job, const ScanPort& from);
// Those of a scan that takes the plan, once that is uploaded. The files that they would write are in no folder.
Json whole_scan_options(Job& job, int fabric, const ScanPort& from);
// The options with which ib_fabric reads the cabling plan on the controller; null if there is no plan.
Json plan_as_source(Job& job);
// Gives whether all have arrived.
bool download(Job& job, const std::string& host, const Strings& files, const std::string& folder,
              bool optional = false);

}  // namespace ibkit::bringup
