#pragma once

#include "fabric/formats/cable_plan.h"
#include "fabric/plan/labels.h"

namespace ibkit::fabric {

// A reader takes a switch's ib1 for a host's interface.
inline const std::string& label_of(const PlannedEnd& end) { return end.port.empty() ? end.device : end.port; }

// An end of one of the plan's cables.
struct EndRef {
    uint32_t cable = 0;
    uint8_t side = 0;

    const PlannedEnd& in(const CablePlan& plan) const { return plan.cables[cable].ends.at(side); }
    EndRef far_end() const { return {cable, static_cast<uint8_t>(1 - side)}; }
};

struct PlannedSwitch {
    std::vector<EndRef> ends;
    std::vector<Panel> panels;  // that it may have; none if the fabric gives no hint
    bool is_on_fabric = false;  // by its name or GUID, so that its panel is no guess
};

// The port of each end of each switch. Throws on a label that fits no reading, or more than one.
std::vector<Reading> number_switch_ports(const CablePlan& plan, const std::vector<PlannedSwitch>& switches);

}  // namespace ibkit::fabric
