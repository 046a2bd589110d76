#pragma once

#include "fabric/plan/site.h"
#include "fabric/plan/switch_ports.h"

namespace ibkit::fabric {

// A switch, a director or a host that the plan names. An adapter that has a GUID there is a device by itself.
struct PlannedDevice {
    std::optional<Guid> guid;
    NodeKind kind = NodeKind::adapter;
    std::vector<EndRef> ends;
};

// Where the plan does not tell switches from hosts, the fabric does, or else their names and ports.
std::vector<PlannedDevice> devices_of(const CablePlan& plan, const Site& site);

// The devices that are switches, each with the panels that it may have.
std::vector<PlannedSwitch> switches_of(const std::vector<PlannedDevice>& devices, const CablePlan& plan,
                                       const Site& site);

}  // namespace ibkit::fabric
