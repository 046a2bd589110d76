#pragma once

#include "fabric/checks/counter_checks.h"
#include "fabric/checks/manager_checks.h"
#include "options/ib_fabric.h"

namespace ibkit::fabric {

struct CableSettings {
    bool wanted = true;
    bool all = false;  // mstlink reads all that we cannot, and not only the suspect links
    std::chrono::seconds time_limit{120};
    std::optional<double> max_ber;
};

// What ib_fabric is asked to check, and how.
struct Request {
    ScanSettings scan;
    CounterLimits limits;
    std::vector<Acknowledgement> acknowledged;
    Strings maintenance, accept_removed, accept_mended;
    WantedManagers managers;
    std::chrono::seconds master_timeout{0};
    CableSettings cables;
};

// Throws on all that is wrong with the options, as far as that can be told without reading a file.
Request read_request(const IbFabricOptions& options, bool check_mode);

}  // namespace ibkit::fabric
