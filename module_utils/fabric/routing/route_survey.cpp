#include "fabric/routing/route_survey.h"

#include <bitset>

#include "fabric/mad/mad.h"

namespace ibkit::fabric {
namespace {

class RouteCounter {
  public:
    RouteCounter(const SwitchGraph& graph, RouteSurvey& survey)
        : graph_(graph),
          survey_(survey),
          tree_(graph),
          next_ports_(graph.channels.size()),
          noted_block_(graph.switches.size(), -1),
          ended_(graph.switches.size()) {}

    void count(Destination destination) {
        tree_.grow(destination.terminal, destination.lid);
        const Terminal& terminal = graph_.terminals[destination.terminal];
        const double share =
            1.0 / static_cast<double>((graph_.terminals.size() - 1) * (terminal.last_lid - terminal.lid + 1));
        for (const uint32_t where : tree_.reached()) {
            const RouteTree::Step& step = tree_.at(where);
            const uint32_t sources = tree_.sources_at(where);
            survey_.pairs += sources;
            if (step.outcome == Outcome::arrives) {
                count_sound(step, sources, share);
            } else if (step.outcome == Outcome::unknown) {
                survey_.unknown_pairs += sources;
            } else {
                count_broken(where, destination, sources);
            }
        }
    }

    std::vector<Dependency> dependencies() const {
        std::vector<Dependency> all;
        for (uint32_t channel = 0; channel < next_ports_.size(); ++channel) {
            if (next_ports_[channel].none()) continue;
            const SwitchGraph::Switch& next = graph_.switches[graph_.channels[channel].to];
            for (uint32_t port = 0; port < next.port_count; ++port) {
                if (next_ports_[channel][port]) all.emplace_back(channel, next.first_channel + port);
            }
        }
        return all;
    }

  private:
    struct Ended {
        uint16_t lid = 0;
        DeadEnd* dead_end = nullptr;
    };

    void count_sound(const RouteTree::Step& step, uint32_t sources, double share) {
        if (survey_.hops.size() <= step.hops + 1) survey_.hops.resize(step.hops + 2);
        survey_.hops[step.hops + 1] += sources;
        if (!step.goes_on) return;
        RouteSurvey::Load& load = survey_.loads[step.exit];
        ++load.lids;
        load.gbps += step.gbps * share;
        const RouteTree::Step& next = tree_.at(graph_.channels[step.exit].to);
        if (next.goes_on) next_ports_[step.exit][graph_.channels[next.exit].port] = true;
    }

    void count_broken(uint32_t where, Destination destination, uint32_t sources) {
        constexpr size_t kExamples = 4;
        constexpr uint64_t kPrime = 1'099'511'628'211;
        const auto block = static_cast<uint16_t>(destination.lid / mad::kLidsPerBlock);
        if (std::exchange(noted_block_[where], block) != block)
            survey_.on_broken_routes.insert({graph_.switches[where].node, block});
        const RouteTree::Step& step = tree_.at(where);
        Ended& ended = ended_[step.culprit];
        if (std::exchange(ended.lid, destination.lid) != destination.lid) {
            DeadEnd& end = survey_.dead_ends[{step.culprit, step.outcome, tree_.at(step.culprit).exit}];
            ++end.lids;
            survey_.missed_terminals.insert(destination.terminal);
            end.digest = (end.digest ^ destination.lid) * kPrime;
            if (end.examples.size() < kExamples) end.examples.push_back(destination);
            ended.dead_end = &end;
        }
        ended.dead_end->pairs += sources;
        survey_.missing_pairs += sources;
    }

    const SwitchGraph& graph_;
    RouteSurvey& survey_;
    RouteTree tree_;
    std::vector<std::bitset<UINT8_MAX + 1>> next_ports_;  // by channel: where its packets leave the next switch
    // By switch.
    std::vector<int> noted_block_;
    std::vector<Ended> ended_;
};

}  // namespace

RouteSurvey::RouteSurvey(const SwitchGraph& graph) : loads(graph.channels.size()) {
    if (graph.terminals.size() < 2) return;
    RouteCounter counter(graph, *this);
    for_each_destination(graph, [&](Destination destination) { counter.count(destination); });
    cyclic = near_cycles(counter.dependencies());
}

}  // namespace ibkit::fabric
