#pragma once

#include "fabric/plan/site.h"

namespace ibkit::fabric {

// The end of a cable at a host.
struct HostEnd {
    std::string device;  // empty where the plan has only a number
    uint8_t port = 1;
    std::optional<Guid> port_guid = {};
};

// Gives those ends of one host that can be told their real device, and their GUID if the facts have it. With
// `count_mlx5`, a number n stands for mlx5_<n-1>.
void identify_host_ends(const Site& site, const std::string& host, std::vector<HostEnd>& ends, bool count_mlx5);

}  // namespace ibkit::fabric
