#include "fabric/tiers.h"

#include <set>

#include "fabric/names.h"

namespace ibkit::fabric {
namespace {

struct Surroundings {
    std::set<size_t> switches;
    size_t adapters = 0;
};
using Neighbourhood = std::vector<Surroundings>;  // by node; empty for all but switches

Neighbourhood survey_switches(const Topology& topology) {
    Neighbourhood all(topology.nodes.size());
    for (size_t index = 0; index < all.size(); ++index) {
        for (const Port& port : topology.nodes[index].ports) {
            if (!topology.nodes[index].is_switch() || !port.peer) continue;
            const Node& peer = topology.node(*port.peer);
            if (peer.is_switch()) all[index].switches.insert(port.peer->node);
            if (!peer.is_switch() && !is_aggregation_node(peer)) ++all[index].adapters;
        }
    }
    return all;
}

// A management host on a spine does not make that a leaf: the leaves around it have many more, or have as many and
// far fewer switches around them.
bool serves_hosts(const Neighbourhood& all, size_t node) {
    constexpr size_t kManyTimes = 4;
    const auto dwarfs = [&](size_t other) {
        return all[other].adapters >= kManyTimes * all[node].adapters ||
               (all[other].adapters >= all[node].adapters && all[node].switches.size() > 2 &&
                2 * all[node].switches.size() >= 3 * all[other].switches.size());
    };
    return all[node].adapters > 0 && std::ranges::count_if(all[node].switches, dwarfs) < 2;
}

// Gives each switch that can be reached its distance from the nearest leaf.
void climb_from_leaves(const Neighbourhood& all, std::vector<Level>& levels) {
    std::vector<size_t> queue;
    for (size_t node = 0; node < all.size(); ++node) {
        if (levels[node].tier > 1) levels[node].tier = 0;
        if (levels[node].tier == 1) queue.push_back(node);
    }
    for (size_t next = 0; next < queue.size(); ++next) {
        for (const size_t above : all[queue[next]].switches) {
            if (levels[above].tier != 0) continue;
            levels[above].tier = levels[queue[next]].tier + 1;
            queue.push_back(above);
        }
    }
}

// A leaf whose hosts are all off looks like a core switch, except that it has only a real leaf's uplinks.
// If its whole pod is off, it lies two steps beyond the core.
bool is_empty_leaf(const Neighbourhood& all, const std::vector<Level>& levels, size_t node) {
    if (levels[node].tier != 3) return levels[node].tier == 5;
    return std::ranges::any_of(all[*all[node].switches.begin()].switches, [&](size_t leaf) {
        return levels[leaf].tier == 1 && std::ranges::includes(all[leaf].switches, all[node].switches);
    });
}

void number_pods(const Neighbourhood& all, std::vector<Level>& levels) {
    int pods = 0;
    for (size_t leaf = 0; leaf < all.size(); ++leaf) {
        if (levels[leaf].tier != 1 || levels[leaf].pod != 0) continue;
        levels[leaf].pod = ++pods;
        for (std::vector<size_t> open{leaf}; !open.empty();) {
            const size_t node = open.back();
            open.pop_back();
            for (const size_t other : all[node].switches) {
                if (levels[other].tier > 2 || levels[other].pod != 0) continue;
                levels[other].pod = pods;
                open.push_back(other);
            }
        }
    }
}

}  // namespace

std::vector<Level> find_levels(const Topology& topology) {
    const Neighbourhood all = survey_switches(topology);
    std::vector<Level> levels(all.size());
    for (size_t node = 0; node < all.size(); ++node) levels[node].tier = serves_hosts(all, node) ? 1 : 0;
    climb_from_leaves(all, levels);
    const std::vector<Level> first_guess = levels;
    for (size_t node = 0; node < all.size(); ++node) {
        const bool unreached = topology.nodes[node].is_switch() && levels[node].tier == 0;
        if (unreached || is_empty_leaf(all, first_guess, node)) levels[node].tier = 1;
    }
    climb_from_leaves(all, levels);
    number_pods(all, levels);
    return levels;
}

}  // namespace ibkit::fabric
