#pragma once

#include <bitset>
#include <functional>

#include "fabric/topology.h"

// Walks over a topology's cables, and parts of it.
namespace ibkit::fabric {

class PortSet {
  public:
    void insert(PortRef port) {
        if (ports_.size() <= port.node) ports_.resize(port.node + 1);
        ports_[port.node].set(port.port);
    }
    bool contains(PortRef port) const { return port.node < ports_.size() && ports_[port.node][port.port]; }

  private:
    std::vector<std::bitset<UINT8_MAX + 1>> ports_;  // by node
};

// `start`, and what is cabled to it through nodes that are `open`. Closes them.
std::vector<uint32_t> take_connected(const Topology& topology, uint32_t start, std::vector<bool>& open);

// Removes the nodes that are not `kept`, and the cables to them. The origin and the managers must be on kept ones.
void keep_nodes(Topology& topology, const std::vector<bool>& kept);

// Only the cables that are `wanted`, and their nodes.
Topology with_cables(const Topology& topology, const std::function<bool(const Cable&)>& wanted);

}  // namespace ibkit::fabric
