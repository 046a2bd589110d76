#pragma once

#include "fabric/vocabulary.h"
#include "firmware/fabric_view.h"
#include "system/host.h"

namespace ibkit::firmware {

// The kinds of device whose restart takes away more than one host's link.
inline constexpr std::array kFabricDeviceKinds{"managed_switch", "switch", "cable"};

// A link as it was before a restart.
struct AwaitedLink {
    rdma::Guid node;
    uint8_t port = 0;
    rdma::Guid peer;
    bool active = false;
    fabric::Rate rate;
    std::string label;
    Strings keys;  // of both ends, by which the user may exclude it while it is away
};

// A device that was told to restart, and has not yet been seen back with all its links.
struct OpenRestart {
    std::string id, name, model;
    bool canary = false;
    bool watched = false;  // to its end; otherwise the run was killed
    std::chrono::sys_seconds began;
    std::vector<AwaitedLink> links;
    // The ids of the devices that must not restart while this one is away. If that is not known, none may.
    std::optional<Strings> partners = {};

    static OpenRestart of(const RolloutDevice& device, bool canary, const FabricView& before);
    // A link to a node that is away altogether, and whose own restart is among `open`, counts against that one.
    Strings missing_links(const FabricView& now, const std::vector<OpenRestart>& open) const;
};

// A switch that stays down is in no scan. Only this file keeps the next run from trying the same on its neighbour.
std::vector<OpenRestart> load_open_restarts(const Host& host, const std::string& kind);
void store_open_restarts(const Host& host, const std::string& kind, const std::vector<OpenRestart>& restarts);
// When it began, among the devices that carry the fabric. Without any, the epoch.
std::chrono::sys_seconds latest_unwatched_restart(const Host& host, long fabric = 1);
// What the functions above take as `kind`. Each fabric has its own journals, since it cannot see another's devices.
std::string journal_name(const std::string& kind, long fabric);

}  // namespace ibkit::firmware
