#include "fabric/checks/differences.h"

namespace ibkit::fabric {
namespace {

// A cable of a chain, in the direction of the walk.
struct ChainLink {
    PortRef first, second;
    bool is_found;
};
using Chain = std::vector<ChainLink>;

Chain reversed(Chain chain) {
    std::ranges::reverse(chain);
    for (ChainLink& link : chain) std::swap(link.first, link.second);
    return chain;
}

// Each found cable becomes the planned one that follows it.
Tangle mend_forwards(Chain chain) {
    const bool is_ring = chain.size() > 1 && chain.front().first == chain.back().second;
    if (is_ring && !chain.front().is_found) std::rotate(chain.begin(), chain.begin() + 1, chain.end());
    Tangle tangle;
    for (size_t index = 0; index < chain.size(); ++index) {
        const ChainLink& link = chain[index];
        if (link.is_found && index + 1 < chain.size()) {
            tangle.moves.push_back({link.second, link.first, chain[++index].second});
        } else {
            (link.is_found ? tangle.extra : tangle.missing).push_back({link.first, link.second});
        }
    }
    return tangle;
}

}  // namespace

void PortLinks::add(const Cable& cable) {
    for (const auto& [here, there] : {std::pair(cable.one, cable.other), std::pair(cable.other, cable.one)}) {
        auto& peers = peers_[here.node];
        if (peers.size() <= here.port) peers.resize(here.port + 1);
        peers[here.port] = there;
    }
}

std::optional<PortRef> PortLinks::take(PortRef port) {
    const auto peer = peer_of(port);
    if (peer) peers_[port.node][port.port] = peers_[peer->node][peer->port] = std::nullopt;
    return peer;
}

std::optional<PortRef> PortLinks::peer_of(PortRef port) const {
    return port.port < peers_[port.node].size() ? peers_[port.node][port.port] : std::nullopt;
}

std::vector<PortRef> PortLinks::ports() const {
    std::vector<PortRef> all;
    for (uint32_t node = 0; node < peers_.size(); ++node) {
        for (size_t port = 0; port < peers_[node].size(); ++port) {
            if (peers_[node][port]) all.push_back({node, static_cast<uint8_t>(port)});
        }
    }
    return all;
}

Differences::Differences(const Topology& topology)
    : planned(topology), found(topology), topology_(topology), counts_(topology.nodes.size()) {}

void Differences::count_planned(const Cable& cable) {
    for (const auto& [here, there] : {std::pair(cable.one, cable.other), std::pair(cable.other, cable.one)}) {
        ++counts_[here.node].all;
        if (!topology_.node(there).is_switch()) ++counts_[here.node].to_hosts;
    }
}

Moves Differences::possible_moves() const {
    Moves moves;
    for (const PortRef port : found.ports()) {
        if (const auto to = planned.peer_of(port)) moves.push_back({port, found.peer_of(port).value_or(port), *to});
    }
    return moves;
}

bool Differences::is_open(const Move& move) const {
    return found.peer_of(move.stays) == move.from && planned.peer_of(move.stays) == move.to;
}

Moves Differences::take(const Moves& moves) {
    Moves taken;
    for (const Move& move : moves) {
        if (!is_open(move)) continue;
        found.take(move.stays);
        planned.take(move.stays);
        taken.push_back(move);
    }
    return taken;
}

std::array<Tangle, 2> Differences::take_tangle(PortRef port) {
    const auto walk = [&](Chain& chain, bool is_found) {
        for (PortRef at = port; const auto next = (is_found ? found : planned).take(at); is_found = !is_found)
            chain.push_back({std::exchange(at, *next), *next, is_found});
    };
    Chain chain;
    walk(chain, true);
    chain = reversed(std::move(chain));
    walk(chain, false);
    return {mend_forwards(chain), mend_forwards(reversed(chain))};
}

}  // namespace ibkit::fabric
