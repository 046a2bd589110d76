#include "exports/host_tree.h"

#include <cstring>

#include "fabric/tiers.h"
#include "system/disjoint_sets.h"

namespace ibkit::exports {
namespace {

using Indexes = std::vector<size_t>;

enum class Share : uint8_t { of_larger, of_smaller };

// Unites the sets that have more than half in common, so that one stray cable unites nothing.
DisjointSets unite_alike(const std::vector<std::set<size_t>>& sets, Share share) {
    constexpr size_t kMostHolders = 255;  // no host or spine has more cables
    std::map<size_t, Indexes> holders;
    for (size_t index = 0; index < sets.size(); ++index) {
        for (const size_t member : sets[index]) holders[member].push_back(index);
    }
    DisjointSets parts(sets.size());
    for (size_t index = 0; index < sets.size(); ++index) {
        std::map<size_t, size_t> common;
        for (const size_t member : sets[index]) {
            const Indexes& others = holders[member];
            if (others.size() > kMostHolders) continue;
            for (const size_t other : others) ++common[other];
        }
        for (const auto& [other, count] : common) {
            const size_t own = sets[index].size(), theirs = sets[other].size();
            if (2 * count > (share == Share::of_larger ? std::max(own, theirs) : std::min(own, theirs)))
                parts.unite(index, other);
        }
    }
    return parts;
}

// Tells the compute fabric from the storage fabric: by the Gb/s of a usual host, and then by the number of leaves.
using SubnetWeight = std::pair<double, size_t>;

struct Switch {
    const Fabric* fabric;
    uint32_t node;
    std::string name;
    int tier = 0;
    Indexes hosts = {};  // one for each cable
    Indexes neighbours = {};
    size_t subnet = 0;     // its first switch
    double port_gbps = 1;  // of the subnet's fastest link to a host
    SubnetWeight weight = {};
};

class TreeFinder {
  public:
    explicit TreeFinder(const Cluster& cluster) {
        for (const Fabric& fabric : cluster.fabrics) add_switches(fabric);
        weigh_subnets();
    }

    std::vector<Island> islands() {
        std::vector<std::set<size_t>> served;
        for (const Switch& one : switches_) served.emplace_back(one.hosts.begin(), one.hosts.end());
        DisjointSets leaves = unite_alike(served, Share::of_larger);
        groups_.resize(switches_.size());
        for (size_t index = 0; index < switches_.size(); ++index) add_to_group(index, groups_[leaves.leader_of(index)]);
        place_hosts(leaves);

        std::vector<std::set<size_t>> spines;
        for (const Group& group : groups_) spines.push_back(group.placed.empty() ? std::set<size_t>() : group.spines);
        DisjointSets pods = unite_alike(spines, Share::of_smaller);
        DisjointSets reach = reachable();
        std::map<size_t, std::map<size_t, Pod>> found;
        for (size_t index = 0; index < groups_.size(); ++index) {
            if (!groups_[index].placed.empty())
                found[reach.leader_of(index)][pods.leader_of(index)].push_back(
                    {groups_[index].name, groups_[index].placed});
        }
        std::vector<Island> all;
        for (auto& entry : found) {
            Island& island = all.emplace_back();
            for (auto& pod : entry.second) island.push_back(std::move(pod.second));
        }
        return all;
    }

  private:
    struct Group {
        std::string name;
        SubnetWeight weight;  // of its best subnet, which alone gives the name and the spines
        size_t size = 0;
        std::set<size_t> spines;
        Strings placed;
    };

    void add_switches(const Fabric& fabric) {
        const fabric::Topology& topology = fabric.whole.topology;
        const std::vector<fabric::Level> levels = fabric::find_levels(topology);
        const size_t first = switches_.size();
        for (uint32_t node = 0; node < topology.nodes.size(); ++node) {
            if (!topology.nodes[node].is_switch()) continue;
            const std::string name = fabric.name_of_node(node);
            switches_.push_back(
                {&fabric, node, name.empty() ? fabric.whole.names.label(node) : name, levels[node].tier});
        }
        // So that nothing depends on where the scan started.
        std::sort(switches_.begin() + static_cast<long>(first), switches_.end(), [&](const auto& a, const auto& b) {
            const int order = ::strverscmp(a.name.c_str(), b.name.c_str());
            return order != 0 ? order < 0 : topology.nodes[a.node].guid < topology.nodes[b.node].guid;
        });
        Indexes positions(topology.nodes.size());
        for (size_t index = first; index < switches_.size(); ++index) positions[switches_[index].node] = index;
        for (size_t index = first; index < switches_.size(); ++index) add_cables(switches_[index], positions);
    }

    void add_cables(Switch& own, const Indexes& positions) {
        const fabric::Topology& topology = own.fabric->whole.topology;
        for (const fabric::Port& port : topology.nodes[own.node].ports) {
            if (!port.peer) continue;
            if (topology.node(*port.peer).is_switch()) own.neighbours.push_back(positions[port.peer->node]);
            const std::string& host = own.fabric->hosts[port.peer->node];
            if (host.empty()) continue;
            const auto [entry, is_new] = host_numbers_.emplace(host, host_numbers_.size());
            if (is_new) host_cables_.emplace_back();
            host_cables_[entry->second].push_back(positions[own.node]);
            own.hosts.push_back(entry->second);
            if (port.lanes && port.speed)
                own.port_gbps = std::max(own.port_gbps, *port.lanes * fabric::lane_gbps(*port.speed));
        }
    }

    DisjointSets cabled_together() const {
        DisjointSets subnets(switches_.size());
        for (size_t index = 0; index < switches_.size(); ++index) {
            for (const size_t other : switches_[index].neighbours) subnets.unite(index, other);
        }
        return subnets;
    }

    // A plan may hold several fabrics, so they are told by the cables. A few bad links change neither figure.
    void weigh_subnets() {
        struct Subnet {
            std::set<size_t> hosts;
            size_t cables = 0, leaves = 0;
            double port_gbps = 1;
        };
        DisjointSets parts = cabled_together();
        std::map<size_t, Subnet> subnets;
        for (size_t index = 0; index < switches_.size(); ++index) {
            Switch& own = switches_[index];
            Subnet& subnet = subnets[own.subnet = parts.leader_of(index)];
            subnet.hosts.insert(own.hosts.begin(), own.hosts.end());
            subnet.cables += own.hosts.size();
            subnet.leaves += own.hosts.empty() ? 0 : 1;
            subnet.port_gbps = std::max(subnet.port_gbps, own.port_gbps);
        }
        for (Switch& own : switches_) {
            const Subnet& subnet = subnets[own.subnet];
            const size_t rails = (subnet.cables + subnet.hosts.size() / 2) / std::max<size_t>(subnet.hosts.size(), 1);
            own.port_gbps = subnet.port_gbps;
            own.weight = {subnet.port_gbps * static_cast<double>(rails), subnet.leaves};
        }
    }

    void add_to_group(size_t index, Group& group) const {
        const Switch& own = switches_[index];
        if (own.weight < group.weight) return;
        if (own.weight > group.weight) group = {own.name, own.weight, 0, {}, {}};
        group.size += own.hosts.size();
        // Hosts on a spine are as near to its leaves as those are to each other.
        if (own.tier > 1) group.spines.insert(index);
        for (const size_t other : own.tier > 1 ? Indexes() : own.neighbours) {
            if (switches_[other].tier > 1) group.spines.insert(other);
        }
    }

    // Each goes to its best fabric, and there to the group that has most of its cables.
    void place_hosts(DisjointSets& leaves) {
        for (const auto& [host, number] : host_numbers_) {
            std::map<size_t, std::pair<double, size_t>> shares;  // by group: its Gb/s, and the first of its subnets
            for (const size_t leaf : host_cables_[number]) {
                auto& share = shares.try_emplace(leaves.leader_of(leaf), 0, SIZE_MAX).first->second;
                share = {share.first + switches_[leaf].port_gbps, std::min(share.second, switches_[leaf].subnet)};
            }
            const auto best = std::ranges::max_element(shares, {}, [&](const auto& share) {
                const Group& group = groups_[share.first];
                return std::tuple(group.weight, share.second.first, SIZE_MAX - share.second.second, group.size);
            });
            groups_[best->first].placed.push_back(host);
        }
    }

    DisjointSets reachable() const {
        DisjointSets parts = cabled_together();
        for (const Indexes& leaves : host_cables_) {
            for (const size_t leaf : leaves) parts.unite(leaves[0], leaf);
        }
        return parts;
    }

    std::vector<Switch> switches_;
    std::map<std::string, size_t> host_numbers_;
    std::vector<Indexes> host_cables_;  // by host: the switch of each
    std::vector<Group> groups_;         // by their first switch
};

}  // namespace

std::vector<Island> find_host_trees(const Cluster& cluster) { return TreeFinder(cluster).islands(); }

}  // namespace ibkit::exports
