#pragma once

#include "bringup/job.h"

// The manager host's calls of ib_fabric.
namespace ibkit::bringup {

enum class Scan : uint8_t {
    names,        // only to see which of the names in maintenance are there
    last_names,   // the same, in the last scan's snapshot
    master,       // waits for a master subnet manager
    discover,     // keeps a snapshot
    health,       // and judges the counters' growth since the last one
    before_load,  // keeps the routes
    after_load,
};

// Fetches the files that the scan writes, too.
ModuleResult scan_fabric(Job& job, Scan kind);
// Makes the fabric's record of `stage` from a scan, unless there can be none.
void record_scan(Job& job, const std::string& stage, Scan kind);
// The options that say how to reach the fabric, which the rollouts share.
Json fabric_access(Job& job);
// The options with which ib_fabric reads the cabling plan on the controller; null if there is no plan.
Json plan_as_source(Job& job);
void download(Job& job, const Strings& files, const std::string& folder, bool optional = false);

}  // namespace ibkit::bringup
