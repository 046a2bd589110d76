#include "fabric/routing/switch_graph.h"

#include "fabric/mad/mad.h"
#include "fabric/names.h"
#include "fabric/vocabulary.h"

namespace ibkit::fabric {
namespace {

bool carries_data(const Port& port) { return port.state.value_or(PortState::active) == PortState::active; }

Channel::Leads leads_of(const Topology& topology, const Port* port) {
    using enum Channel::Leads;
    if (port == nullptr) return nowhere;
    if (!port->peer) return port->peer_silent || !port->state ? unknown : nowhere;
    if (!carries_data(*port) || !carries_data(topology.port(*port->peer))) return inactive;
    return topology.node(*port->peer).is_switch() ? to_switch : to_end_node;
}

}  // namespace

double gbps_of(const Port& port) { return port.lanes && port.speed ? *port.lanes * lane_gbps(*port.speed) : 0; }

SwitchGraph::SwitchGraph(const Topology& scanned, const std::set<PortRef>& doubtful)
    : topology(scanned), switch_by_node_(scanned.nodes.size()) {
    const Routes& routes = *topology.routes;
    uint32_t channel_count = 0;
    for (uint32_t index = 0; index < topology.nodes.size(); ++index) {
        const Node& node = topology.nodes[index];
        if (!node.is_switch()) continue;
        const auto table = routes.tables.find(index);
        const auto unread = routes.unread.lower_bound({index, 0});
        const uint32_t ports = node.ports.empty() ? 1 : node.ports.back().number + 1;
        switch_by_node_[index] = switches.size();
        switches.push_back({index, channel_count, ports, table == routes.tables.end() ? nullptr : &table->second,
                            unread != routes.unread.end() && unread->node == index});
        channel_count += ports;
    }
    add_channels(doubtful);
    add_terminals(doubtful);
}

bool SwitchGraph::is_read(uint32_t at, uint16_t lid) const {
    const Switch& own = switches[at];
    if (own.table == nullptr || lid >= own.table->size()) return false;
    return !own.has_unread ||
           !topology.routes->unread.contains({own.node, static_cast<uint16_t>(lid / mad::kLidsPerBlock)});
}

void SwitchGraph::add_channels(const std::set<PortRef>& doubtful) {
    for (uint32_t from = 0; from < switches.size(); ++from) {
        for (uint32_t number = 0; number < switches[from].port_count; ++number) {
            const PortRef ref{switches[from].node, static_cast<uint8_t>(number)};
            const Port* port = topology.node(ref).find_port(ref.port);
            Channel& channel = channels.emplace_back(Channel{.from = from, .port = ref.port});
            channel.leads = doubtful.contains(ref) ? Channel::Leads::unknown : leads_of(topology, port);
            if (channel.leads != Channel::Leads::to_switch) continue;
            channel.to = switch_by_node_[port->peer->node];
            channel.entry = port->peer->port;
        }
    }
}

// Aggregation nodes are left out: every switch may have one, and SHARP's traffic keeps to trees of its own.
void SwitchGraph::add_terminals(const std::set<PortRef>& doubtful) {
    std::vector<uint8_t> claims(UINT16_MAX + 1);
    for_each_port(topology, [&](PortRef /*ref*/, const Port& port) {
        if (!port.lid || port.state == PortState::down) return;
        for (size_t lid = *port.lid; lid <= last_lid(port); ++lid) claims[lid] = std::min(claims[lid] + 1, 2);
    });
    for_each_port(topology, [&](PortRef ref, const Port& port) {
        if (!port.peer || !is_host(topology.node(ref)) || !topology.node(*port.peer).is_switch()) return;
        Switch& own = switches[switch_by_node_[port.peer->node]];
        const uint32_t channel = own.first_channel + port.peer->port;
        const bool has_lid =
            port.lid > 0 && port.lid <= last_lid(port) &&
            std::all_of(&claims[*port.lid], &claims[last_lid(port) + 1], [](uint8_t count) { return count == 1; });
        if (!has_lid || channels[channel].leads != Channel::Leads::to_end_node || doubtful.contains(*port.peer)) {
            ++left_out;
            return;
        }
        own.terminals.push_back(terminals.size());
        own.terminal_gbps += gbps_of(port);
        terminals.push_back({ref, channel, *port.lid, last_lid(port), gbps_of(port)});
    });
}

}  // namespace ibkit::fabric
