#pragma once

#include "fabric/known_hosts.h"
#include "fabric/names.h"

namespace ibkit::fabric {

struct RailPort {
    std::string device;  // "mlx5_2", or "mlx4_0 port 2", as bytes
    uint16_t model = 0;
    PortRef port, leaf;

    std::pair<std::string, uint16_t> key() const { return {device, model}; }
};

struct RailHost {
    std::string name;
    std::string family;           // its name without digits, if several hosts share that
    std::vector<RailPort> ports;  // by their keys
};

// The hosts that have several named ports on switches, by name. A host's own word for a device comes before the
// adapter's description. Left out are those that cannot be one machine, such as all that are called localhost.
std::vector<RailHost> find_rail_hosts(const Topology& topology, const Names& names, const KnownHosts& known);

}  // namespace ibkit::fabric
