#pragma once

#include "fabric/checks/cable_details.h"
#include "fabric/checks/counter_checks.h"
#include "fabric/mad/scanner.h"
#include "options/ib_fabric.h"

namespace ibkit::fabric {

// What ib_fabric is asked to check, and how.
struct Request {
    ScanSettings scan;
    CounterLimits limits;
    std::vector<Acknowledgement> acknowledged;
    Strings maintenance;
    std::vector<std::vector<Guid>> manager_hosts;
    std::vector<Guid> managers;  // the ports of all those hosts
    std::chrono::seconds master_timeout{0};
    CableSettings cables;
};

// Throws on all that is wrong with the options, as far as that can be told without reading a file.
Request read_request(const IbFabricOptions& options);

}  // namespace ibkit::fabric
