#pragma once

#include "fabric/routing/dependencies.h"
#include "fabric/routing/route_tree.h"

namespace ibkit::fabric {

struct Destination {
    uint32_t terminal;
    uint16_t lid;
};

// Routes that end at one switch, for one reason.
struct DeadEnd {
    struct Key {
        uint32_t culprit;
        Outcome outcome;
        uint32_t exit;  // 0 without an entry
        auto operator<=>(const Key&) const = default;
    };
    uint64_t pairs = 0;
    size_t lids = 0;
    uint64_t digest = 0;                // equal for the same LIDs
    std::vector<Destination> examples;  // the first few
};

// What follows from walking every route once.
struct RouteSurvey {
    struct Load {
        uint32_t lids = 0;
        double gbps = 0;  // if every terminal sends at its rate, evenly to all others
    };

    explicit RouteSurvey(const SwitchGraph& graph);

    uint64_t pairs = 0, missing_pairs = 0, unknown_pairs = 0;
    std::vector<uint64_t> hops;  // pairs by cables crossed
    std::vector<Load> loads;     // by channel, of those to switches
    std::map<DeadEnd::Key, DeadEnd> dead_ends;
    std::set<TableBlock> on_broken_routes;
    std::set<uint32_t> missed_terminals;
    std::vector<Dependency> cyclic;  // between channels, as if there were one VL
};

template <typename Visit>
void for_each_destination(const SwitchGraph& graph, const Visit& visit) {
    // By LID, since neighbouring entries of a table share the processor's cache.
    std::vector<Destination> all;
    for (uint32_t terminal = 0; terminal < graph.terminals.size(); ++terminal) {
        for (unsigned lid = graph.terminals[terminal].lid; lid <= graph.terminals[terminal].last_lid; ++lid)
            all.push_back({terminal, static_cast<uint16_t>(lid)});
    }
    std::sort(all.begin(), all.end(), [](Destination one, Destination other) { return one.lid < other.lid; });
    for (const Destination destination : all) visit(destination);
}

}  // namespace ibkit::fabric
