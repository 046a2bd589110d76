#pragma once

#include "fabric/checks/assessment.h"
#include "fabric/physical/readings.h"
#include "system/process.h"

// The slow way to a cable end, for devices that do not answer our own packets. It knows other ways to a register, and
// the keys in the subnet manager's cache.
namespace ibkit::fabric {

// mstlink's -p for a port of a switch, which is its label on the front. Empty for a model whose labels we do not know.
std::optional<std::string> front_label(const Node& node, uint8_t port);
// Throws Error with the tool's own error.
CableEnd parse_mstlink(const Output& output);

struct MstlinkSettings {
    bool all = false;  // or only the suspect links
    std::chrono::steady_clock::duration time_limit = std::chrono::seconds(120);
    std::string key_advice = {};  // why the tool may lack the fabric's M_Key
    // Whether the port's device has said all that there is to say of a port without a link.
    std::function<bool(PortRef)> has_answered = [](PortRef /*port*/) { return false; };
};

// Adds to `layer` what it lacks. After the checks that make links suspect.
void read_with_mstlink(Assessment& assessment, const Tools& tools, const MstlinkSettings& settings,
                       PhysicalLayer& layer);

// The findings, the worst first, that are about one cable and may be that cable's fault.
std::vector<size_t> suspect_faults(const Assessment& assessment);

}  // namespace ibkit::fabric
