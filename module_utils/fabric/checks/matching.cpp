#include "fabric/checks/matching.h"

namespace ibkit::fabric {
namespace {

using Nodes = std::vector<uint32_t>;

// "mlx_" of "gpu-041 mlx5_2", "hca-" of "gpu-041 HCA-3". Names of one style can be compared; of two, they cannot.
std::string device_style(const std::string& name) {
    const Strings parts = words(lower(name));
    std::string style = parts.size() < 2 ? "" : parts[1];
    std::erase_if(style, [](unsigned char letter) { return std::isdigit(letter) != 0; });
    return style;
}

Strings guid_keys(const NamedFabric& fabric, uint32_t node) {
    Strings keys;
    for (const Guid guid : guids_of(fabric.topology.nodes[node])) keys.push_back(cat("GUID ", guid));
    return keys;
}

}  // namespace

NodeIndex::NodeIndex(const NamedFabric& fabric) : fabric_(fabric) {
    nodes_.reserve(3 * fabric.topology.nodes.size());
    for (uint32_t node = 0; node < fabric.topology.nodes.size(); ++node) {
        if (is_aggregation_node(fabric.topology.nodes[node])) continue;
        for (const Strings& keys : {guid_keys(fabric, node), fabric.names.spellings(node)}) {
            for (const auto& key : keys) {
                if (const auto [entry, is_new] = nodes_.emplace(key, node); !is_new) entry->second.reset();
            }
        }
    }
}

std::optional<uint32_t> NodeIndex::by_guid(uint32_t node, const NodeIndex& other) const {
    return owner_of(guid_keys(other.fabric_, node), other);
}

std::optional<uint32_t> NodeIndex::by_name(uint32_t node, const NodeIndex& other) const {
    return owner_of(other.fabric_.names.spellings(node), other);
}

std::optional<uint32_t> NodeIndex::owner_of(const Strings& keys, const NodeIndex& other) const {
    for (const auto& key : keys) {
        if (const auto node = sole_owner(key); node && other.sole_owner(key)) return node;
    }
    return std::nullopt;
}

std::optional<uint32_t> NodeIndex::sole_owner(const std::string& key) const {
    const auto found = nodes_.find(std::pmr::string(key));
    return found != nodes_.end() ? found->second : std::nullopt;
}

Matching::Matching(const NamedFabric& plan, const NamedFabric& fabric)
    : plan_(plan), fabric_(fabric), nodes_(plan.topology.nodes.size()), claimed_(fabric.topology.nodes.size()) {
    match_by_identity();
    match_by_host(true);
    match_by_place(true);
    match_by_host(false);
    match_by_place(false);
}

Matching::Matching(const NamedFabric& plan, const NamedFabric& fabric,
                   const std::vector<std::optional<uint32_t>>& nodes)
    : plan_(plan), fabric_(fabric), nodes_(nodes.size()), claimed_(fabric.topology.nodes.size()) {
    for (uint32_t planned = 0; planned < nodes.size(); ++planned) {
        if (const auto node = nodes[planned]) claim(planned, *node);
    }
}

std::optional<PortRef> Matching::locate(PortRef planned) const {
    if (const auto& node = nodes_[planned.node]) return PortRef{*node, planned.port};
    const auto found = ports_.find(planned);
    return found != ports_.end() ? std::optional(found->second) : std::nullopt;
}

bool Matching::is_present(uint32_t planned_node) const {
    const auto found = ports_.lower_bound({planned_node, 0});
    return nodes_[planned_node] || (found != ports_.end() && found->first.node == planned_node);
}

void Matching::claim(uint32_t planned, uint32_t node) {
    nodes_[planned] = node;
    claimed_[node] = true;
}

// What the other end of this planned port's cable really leads to.
std::optional<PortRef> Matching::found_in_place_of(PortRef planned) const {
    const auto& peer = plan_.topology.port(planned).peer;
    const auto neighbour = peer ? locate(*peer) : std::nullopt;
    const Port* port = neighbour ? fabric_.topology.node(*neighbour).find_port(neighbour->port) : nullptr;
    return port != nullptr ? port->peer : std::nullopt;
}

size_t Matching::cables_in_place(uint32_t planned, uint32_t node) const {
    return std::ranges::count_if(plan_.topology.nodes[planned].ports, [&](const Port& port) {
        return found_in_place_of({planned, port.number}) == PortRef{node, port.number};
    });
}

void Matching::match_by_identity() {
    const NodeIndex planned(plan_);
    const NodeIndex present(fabric_);
    struct Candidates {
        uint32_t planned;
        std::optional<uint32_t> by_guid, by_name;
    };
    std::vector<Candidates> ambiguous;
    for (uint32_t node = 0; node < nodes_.size(); ++node) {
        const Candidates found{node, present.by_guid(node, planned), present.by_name(node, planned)};
        if (found.by_guid && found.by_guid == found.by_name && !claimed_[*found.by_guid]) {
            claim(node, *found.by_guid);
        } else if (found.by_guid || found.by_name) {
            ambiguous.push_back(found);
        }
    }
    // A card may have moved to another host, or a name to another card. The one that is cabled as planned is meant.
    const auto settle = [&](bool switches, bool only_in_place, std::optional<uint32_t> Candidates::*choice) {
        for (const Candidates& found : ambiguous) {
            const auto node = found.*choice;
            if (!node || nodes_[found.planned] || claimed_[*node]) continue;
            if (fabric_.topology.nodes[*node].is_switch() != switches) continue;
            if (!only_in_place || cables_in_place(found.planned, *node) != 0) claim(found.planned, *node);
        }
    };
    for (const bool switches : {true, false}) {
        for (const bool only_in_place : {true, false}) {
            settle(switches, only_in_place, &Candidates::by_guid);
            settle(switches, only_in_place, &Candidates::by_name);
        }
    }
}

void Matching::match_by_host(bool sole_adapters) {
    std::unordered_map<std::string, Nodes> adapters;
    for (uint32_t node = 0; node < claimed_.size(); ++node) {
        if (!claimed_[node] && !fabric_.names.host(node).empty()) adapters[fabric_.names.host(node)].push_back(node);
    }
    std::map<std::string, std::vector<PortRef>> wanted;
    for (uint32_t node = 0; node < nodes_.size(); ++node) {
        if (nodes_[node] || plan_.names.name(node).empty()) continue;
        // A cable list's host with many ports may have been taken for a switch.
        const std::string host =
            plan_.names.host(node).empty() ? plan_.names.spellings(node).back() : plan_.names.host(node);
        for (const Port& port : plan_.topology.nodes[node].ports) {
            if (port.peer && adapters.contains(host)) wanted[host].push_back({node, port.number});
        }
    }
    for (const auto& [host, planned] : wanted) {
        std::set<std::string> styles;
        for (const PortRef port : planned) styles.insert(device_style(plan_.names.name(port.node)));
        std::vector<PortRef> candidates;
        for (const uint32_t node : adapters[host]) {
            if (styles == std::set{device_style(fabric_.names.name(node))}) continue;
            for (const Port& port : fabric_.topology.nodes[node].ports) {
                if (port.peer) candidates.push_back({node, port.number});
            }
        }
        if (!sole_adapters || (planned.size() == 1 && candidates.size() == 1)) match_ports_of_host(planned, candidates);
    }
    for (const auto& [planned, port] : ports_) claimed_[port.node] = true;
}

void Matching::match_ports_of_host(const std::vector<PortRef>& planned, std::vector<PortRef> candidates) {
    const bool is_guess = planned.size() > 1 || candidates.size() > 1;
    std::ranges::sort(candidates, {}, [&](PortRef port) { return fabric_.names.end(port); });
    for (const PortRef port : planned) {
        const auto found = found_in_place_of(port);
        if (found && std::erase(candidates, *found) != 0) ports_.emplace(port, *found);
    }
    auto next = candidates.begin();
    for (const PortRef port : planned) {
        if (next != candidates.end() && ports_.emplace(port, *next).second) ++next;
        if (is_guess && ports_.contains(port)) guessed_ports_.emplace_back(port, ports_.at(port));
    }
}

// A switch whose plugs are in the wrong ports is still the one that its neighbours lead to, but only as a last resort.
void Matching::match_by_place(bool switches_only) {
    while (match_next_hop(switches_only, true) || match_next_hop(true, false)) {
    }
}

bool Matching::match_next_hop(bool switches_only, bool by_ports) {
    bool progress = false;
    for (uint32_t planned = 0; planned < nodes_.size(); ++planned) {
        const Node& wanted = plan_.topology.nodes[planned];
        if (is_present(planned) || is_aggregation_node(wanted) || (switches_only && !wanted.is_switch())) continue;
        std::map<uint32_t, size_t> votes;
        size_t voters = 0;
        for (const Port& port : wanted.ports) {
            const auto found = found_in_place_of({planned, port.number});
            if (!found) continue;
            ++voters;
            if (claimed_[found->node] || fabric_.topology.node(*found).is_switch() != wanted.is_switch()) continue;
            if (by_ports ? found->port == port.number : !fabric_.names.is_named_uniquely(found->node))
                ++votes[found->node];
        }
        if (votes.empty() || 2 * votes[most_common(votes)] <= voters) continue;
        claim(planned, most_common(votes));
        stand_ins_.emplace_back(planned, most_common(votes));
        progress = true;
    }
    return progress;
}

}  // namespace ibkit::fabric
