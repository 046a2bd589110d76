#include "fabric/routing/route_check.h"

#include "fabric/mad/mad.h"
#include "fabric/routing/balance.h"
#include "fabric/routing/route_findings.h"

namespace ibkit::fabric {
namespace {

struct RouteAnalysis {
    RouteAnalysis(const Topology& topology, const std::set<PortRef>& doubtful, RouteReader* reader)
        : graph(topology, doubtful), survey(graph), loop(find_credit_loop(graph, survey, reader)) {}

    // What the findings would rest on.
    std::set<TableBlock> blocks_at_fault() const {
        std::set<TableBlock> blocks = survey.on_broken_routes;
        for (const Flow& flow : loop.flows) {
            const auto block = static_cast<uint16_t>(flow.destination.lid / mad::kLidsPerBlock);
            for (const SwitchGraph::Switch& one : graph.switches) blocks.insert({one.node, block});
        }
        return blocks;
    }
    std::set<PortRef> ports_at_fault() const {
        std::set<PortRef> ports;
        // A host that has gone down since is rightly in no table.
        for (const uint32_t terminal : survey.missed_terminals)
            ports.insert(graph.port_of(graph.terminals[terminal].channel));
        for (const auto& [key, end] : survey.dead_ends) {
            if (key.outcome == Outcome::link_down) ports.insert(graph.port_of(key.exit));
        }
        return ports;
    }

    SwitchGraph graph;
    RouteSurvey survey;
    CreditLoop loop;
};

// A sweep rewrites the tables one block at a time, so a scan may have read some before it and some after.
std::unique_ptr<RouteAnalysis> analyse_settled_routes(const Topology& topology, RouteReader* reader) {
    constexpr int kMostReadings = 4;
    Routes& routes = *topology.routes;
    for (int reading = 0; reading < kMostReadings && !routes.kept_changing; ++reading) {
        auto analysis = std::make_unique<RouteAnalysis>(topology, routes.doubtful, reader);
        const auto blocks = analysis->blocks_at_fault();
        if (reader == nullptr || blocks.empty()) return analysis;
        reader->await_sweep();
        const bool links_changed = reader->read_states_again(analysis->ports_at_fault());
        if (reader->read_again(blocks)) {
            reader->read_tables();
        } else if (!links_changed) {
            return analysis;
        }
    }
    routes.kept_changing = true;
    return nullptr;
}

RoutingFigures figures_of(const RouteAnalysis& analysis) {
    const RouteSurvey& survey = analysis.survey;
    RoutingFigures figures;
    figures.pairs = survey.pairs;
    figures.missing_pairs = survey.missing_pairs;
    for (size_t hops = 0; hops < survey.hops.size(); ++hops) {
        if (survey.hops[hops] != 0) figures.hops[hops] = survey.hops[hops];
    }
    if (analysis.loop.proof == CreditLoop::Proof::shown) figures.has_credit_loop = true;
    if (analysis.loop.proof == CreditLoop::Proof::none && survey.unknown_pairs == 0) figures.has_credit_loop = false;
    for (uint32_t channel = 0; channel < survey.loads.size(); ++channel) {
        const PortRef port = analysis.graph.port_of(channel);
        if (analysis.graph.channels[channel].leads == Channel::Leads::to_switch)
            figures.loads[port.node][port.port] = survey.loads[channel].lids;
    }
    return figures;
}

// Whether it is turned on, only NVIDIA's own attributes tell, and their layout is not public.
bool may_route_adaptively(const SwitchGraph& graph) {
    return std::ranges::any_of(graph.switches, [&](const SwitchGraph::Switch& one) {
        const Channel* first = &graph.channels[one.first_channel];
        return std::count_if(first, first + one.port_count,
                             [](const Channel& way) { return way.leads == Channel::Leads::to_switch; }) > 1;
    });
}

void note_unchecked_routes(Assessment& out, const RouteAnalysis& analysis) {
    if (analysis.graph.left_out > 0)
        out.not_checked.push_back(cat("Routes of ", counted(analysis.graph.left_out, "adapter port"),
                                      ": a port needs a LID of its own, and a link that stays active."));
    if (analysis.survey.unknown_pairs > 0) {
        out.not_checked.push_back(cat(
            counted(analysis.survey.unknown_pairs, "route"), " of ", analysis.survey.pairs,
            ": a switch did not tell its table within scan_seconds, or a link was silent or changed during the scan."));
    }
    if (may_route_adaptively(analysis.graph))
        out.not_checked.emplace_back("Adaptive routing, if it is on: only the static forwarding tables were checked.");
}

}  // namespace

void check_routes(Assessment& out, RouteReader* reader, const std::vector<Acknowledgement>& known) {
    const auto analysis = analyse_settled_routes(out.topology, reader);
    if (!analysis) {
        out.not_checked.emplace_back(
            "Routes: the forwarding tables kept changing. Scan again when the subnet manager is done.");
        return;
    }
    const auto& [graph, survey, loop] = *analysis;
    if (graph.terminals.size() < 2) {
        if (graph.left_out > 0) out.not_checked.emplace_back("Routes: they take LIDs from a subnet manager.");
        return;
    }
    const auto levels = find_levels(out.topology);
    report_dead_ends(out, graph, survey, known);
    report_credit_loop(out, graph, loop, levels);
    note_unchecked_routes(out, *analysis);
    RoutingFigures& figures = out.topology.routes->figures.emplace(figures_of(*analysis));
    if (!is_tree(graph, levels)) {
        out.not_checked.emplace_back("The uplinks' load and the bisection bandwidth: the switches do not form a tree.");
        return;
    }
    measure_bisection(figures, graph, levels);
    if (survey.missing_pairs + survey.unknown_pairs == 0) {
        check_balance(out, graph, survey, levels);
    } else {
        out.not_checked.emplace_back("The uplinks' load: not every route is known to arrive.");
    }
}

}  // namespace ibkit::fabric
