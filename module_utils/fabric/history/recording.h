#pragma once

#include "fabric/checks/assessment.h"
#include "fabric/checks/baseline.h"
#include "fabric/device_names.h"
#include "fabric/history/history.h"

// Adds a scan to the history.
namespace ibkit::fabric {

// A cable of the fabric that the history has.
struct FollowedLink {
    std::array<PortRef, 2> ends;  // in the history's order
    LinkHistory* past;
    bool is_new = false;  // to the history, with this scan
};

// What is known of the time since the last scan, beyond the counters.
struct Circumstances {
    Baseline::Settled restarted = Baseline::Settled::none;
    NamedPorts maintenance, mended;
    std::map<Guid, uint32_t> boots;  // by port GUID, as in LinkHistory
};

bool may_be_history_of(const History& history, const Topology& topology);
// Those that the history has just as they are cabled now.
std::vector<FollowedLink> followed_links(History& history, const Topology& topology);
// For a scan that has finished, and is not older than the history's last. Gives all its links.
std::vector<FollowedLink> record_scan(History& history, const NamedFabric& fabric, const Circumstances& known);
// The next scan counts from the counters as they are now. For after a reset.
void take_readings(const std::vector<FollowedLink>& links, const Topology& topology);

}  // namespace ibkit::fabric
