#include "fabric/graph.h"

namespace ibkit::fabric {

std::vector<uint32_t> take_connected(const Topology& topology, uint32_t start, std::vector<bool>& open) {
    std::vector<uint32_t> found{start};
    open[start] = false;
    for (size_t next = 0; next < found.size(); ++next) {
        for (const Port& port : topology.nodes[found[next]].ports) {
            if (!port.peer || !open[port.peer->node]) continue;
            open[port.peer->node] = false;
            found.push_back(port.peer->node);
        }
    }
    return found;
}

void keep_nodes(Topology& topology, const std::vector<bool>& kept) {
    std::vector<uint32_t> new_index(kept.size());
    std::vector<Node> nodes;
    for (uint32_t index = 0; index < kept.size(); ++index) {
        new_index[index] = nodes.size();
        if (kept[index]) nodes.push_back(std::move(topology.nodes[index]));
    }
    topology.nodes = std::move(nodes);
    for (Node& node : topology.nodes) {
        for (Port& port : node.ports) {
            if (port.peer && !kept[port.peer->node]) port.peer.reset();
            if (port.peer) port.peer->node = new_index[port.peer->node];
        }
    }
    if (topology.origin) topology.origin->node = new_index[topology.origin->node];
    if (!topology.managers) return;
    for (Manager& manager : *topology.managers) manager.port.node = new_index[manager.port.node];
}

Topology with_cables(const Topology& topology, const std::function<bool(const Cable&)>& wanted) {
    Topology part;
    part.nodes = topology.nodes;
    std::vector<bool> kept(part.nodes.size());
    for (const Cable& cable : topology.cables()) {
        if (wanted(cable)) {
            kept[cable.one.node] = kept[cable.other.node] = true;
        } else {
            part.port(cable.one).peer = part.port(cable.other).peer = std::nullopt;
        }
    }
    keep_nodes(part, kept);
    return part;
}

}  // namespace ibkit::fabric
