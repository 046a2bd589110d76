#include "fabric/routing/balance.h"

#include <cmath>
#include <numeric>

namespace ibkit::fabric {
namespace {

class Tree {
  public:
    Tree(const SwitchGraph& graph, const std::vector<Level>& levels)
        : graph_(graph), levels_(levels), from_below_(graph.switches.size()) {
        std::iota(from_below_.begin(), from_below_.end(), 0);
        std::ranges::stable_sort(from_below_, {}, [&](uint32_t where) { return tier(where); });
    }

    int tier(uint32_t where) const { return levels_[graph_.switches[where].node].tier; }
    const std::vector<uint32_t>& from_below() const { return from_below_; }
    bool is_serving_leaf(uint32_t where) const { return tier(where) == 1 && !graph_.switches[where].terminals.empty(); }
    double gbps(uint32_t channel) const { return gbps_of(graph_.topology.port(graph_.port_of(channel))); }

    std::vector<uint32_t> uplinks(uint32_t where) const {
        std::vector<uint32_t> found;
        const SwitchGraph::Switch& own = graph_.switches[where];
        for (uint32_t channel = own.first_channel; channel < own.first_channel + own.port_count; ++channel) {
            const Channel& way = graph_.channels[channel];
            if (way.leads == Channel::Leads::to_switch && tier(way.to) > tier(where)) found.push_back(channel);
        }
        return found;
    }

    // Those with hosts, by switch.
    std::vector<std::vector<uint32_t>> leaves_below() const {
        std::vector<std::vector<uint32_t>> below(from_below_.size());
        for (const uint32_t where : from_below_) {
            if (is_serving_leaf(where)) below[where] = {where};
            for (const uint32_t channel : uplinks(where)) {
                std::vector<uint32_t>& above = below[graph_.channels[channel].to];
                std::vector<uint32_t> both;
                std::set_union(above.begin(), above.end(), below[where].begin(), below[where].end(),
                               std::back_inserter(both));
                above = std::move(both);
            }
        }
        return below;
    }

  private:
    const SwitchGraph& graph_;
    const std::vector<Level>& levels_;
    std::vector<uint32_t> from_below_;
};

struct Overload {
    uint32_t channel;
    size_t uplinks;
    uint32_t lids;  // of them all
    double times;   // its even share
};

// An uplink counts only if it would hold traffic back. Few hosts under many uplinks need not use them all.
std::optional<Overload> find_overload(const Tree& tree, const RouteSurvey& survey,
                                      const std::vector<uint32_t>& uplinks) {
    constexpr double kUneven = 1.75, kOverfull = 1.25;
    double total = 0, fastest = 0;
    uint32_t lids = 0, busiest = uplinks.front();
    for (const uint32_t channel : uplinks) {
        total += survey.loads[channel].gbps;
        lids += survey.loads[channel].lids;
        fastest = std::max(fastest, tree.gbps(channel));
        if (survey.loads[channel].gbps > survey.loads[busiest].gbps) busiest = channel;
    }
    const RouteSurvey::Load& load = survey.loads[busiest];
    const double share = total / static_cast<double>(uplinks.size());
    const size_t rounded_share = (lids + uplinks.size() - 1) / uplinks.size();
    if (load.gbps <= kOverfull * fastest || load.gbps <= kUneven * share || load.lids <= rounded_share + 1)
        return std::nullopt;
    return Overload{busiest, uplinks.size(), lids, load.gbps / share};
}

void report_overloads(Assessment& out, const SwitchGraph& graph, const RouteSurvey& survey, int tier,
                      std::vector<Overload> found) {
    // They balance all entries of a table, but a spine gets only every nth LID from below, and those share a port.
    const char* cure = tier > 1
                           ? "minhop and updn do this in three tiers: set OpenSM's scatter_ports to 8 (in a playbook: "
                             "in infiniband_opensm_options), or use "
                             "ftree with the top switches as roots."
                           : "Restart the subnet manager, so that it routes afresh. If it stays, see that its "
                             "engine has all top switches as roots, or use nue.";
    std::ranges::stable_sort(found, std::greater(), &Overload::times);
    const Overload& worst = found.front();
    Strings others;
    std::vector<Place> places;
    for (const Overload& one : found) {
        const uint32_t node = graph.port_of(one.channel).node;
        if (&one != &worst) others.push_back(out.names.label(node));
        places.push_back({{&out.fabric, {node, 0}}});
    }
    out.add("route_imbalance", Severity::warning,
            cat(out.names.plug(graph.port_of(worst.channel)), " carries the routes to ",
                survey.loads[worst.channel].lids, " of the ", worst.lids, " LIDs that ", worst.uplinks,
                " like uplinks share, ", fixed(worst.times, 1), " times its part of the traffic.",
                others.empty() ? "" : cat(" The uplinks of ", some_of(others), " are uneven too."), " ", cure,
                " Traffic that is routed adaptively does not suffer from this."),
            std::move(places));
}

}  // namespace

bool is_tree(const SwitchGraph& graph, const std::vector<Level>& levels) {
    const auto tier = [&](uint32_t where) { return levels[graph.switches[where].node].tier; };
    const size_t above = std::ranges::count_if(
        graph.terminals, [&](const Terminal& one) { return tier(graph.channels[one.channel].from) > 1; });
    return 3 * above <= graph.terminals.size() && std::ranges::none_of(graph.channels, [&](const Channel& way) {
               return way.leads == Channel::Leads::to_switch && way.from != way.to && tier(way.from) == tier(way.to);
           });
}

void check_balance(Assessment& out, const SwitchGraph& graph, const RouteSurvey& survey,
                   const std::vector<Level>& levels) {
    const Tree tree(graph, levels);
    const auto below = tree.leaves_below();
    std::map<int, std::vector<Overload>> by_tier;
    for (const uint32_t where : tree.from_below()) {
        // A switch above that has lost a leaf can take fewer routes, and that is the cable's finding.
        std::map<std::vector<uint32_t>, std::vector<uint32_t>> alike;
        for (const uint32_t channel : tree.uplinks(where)) alike[below[graph.channels[channel].to]].push_back(channel);
        for (const auto& [leaves, uplinks] : alike) {
            const auto overload = find_overload(tree, survey, uplinks);
            if (!overload) continue;
            by_tier[tree.tier(where)].push_back(*overload);
            break;
        }
    }
    for (const auto& [tier, found] : by_tier) report_overloads(out, graph, survey, tier, found);
}

// What the hosts send rises through the tiers, as far as each switch's uplinks take it, to switches that have most
// leaves below them. Half of what arrives there can cross from one half of the hosts to the other.
void measure_bisection(RoutingFigures& figures, const SwitchGraph& graph, const std::vector<Level>& levels) {
    if (std::ranges::any_of(graph.terminals, [](const Terminal& one) { return one.gbps == 0; })) return;
    const Tree tree(graph, levels);
    const auto below = tree.leaves_below();
    const size_t leaves =
        std::ranges::count_if(tree.from_below(), [&](uint32_t where) { return tree.is_serving_leaf(where); });
    std::vector<std::vector<uint32_t>> ways_up(below.size());
    const auto leads_to_top = [&](uint32_t where) {
        return !ways_up[where].empty() || 2 * below[where].size() > leaves;
    };
    for (auto where = tree.from_below().rbegin(); where != tree.from_below().rend(); ++where) {
        for (const uint32_t channel : tree.uplinks(*where)) {
            if (tree.gbps(channel) == 0) return;
            if (below[*where].size() < leaves && leads_to_top(graph.channels[channel].to))
                ways_up[*where].push_back(channel);
        }
    }

    std::vector<double> rising(below.size());
    double sent = 0, at_top = 0;
    for (const uint32_t where : tree.from_below()) {
        sent += graph.switches[where].terminal_gbps;
        rising[where] += graph.switches[where].terminal_gbps;
        double room = 0;
        for (const uint32_t channel : ways_up[where]) room += tree.gbps(channel);
        for (const uint32_t channel : ways_up[where])
            rising[graph.channels[channel].to] += tree.gbps(channel) * std::min(1.0, rising[where] / room);
        if (ways_up[where].empty() && leads_to_top(where)) at_top += rising[where];
    }
    if (at_top == 0) return;
    figures.bisection_gbps = std::round(at_top / 2);
    figures.oversubscription = std::round(100 * sent / at_top) / 100;
}

}  // namespace ibkit::fabric
