#include "fabric/routing/credit_loops.h"

namespace ibkit::fabric {
namespace {

constexpr uint32_t kLaneCount = 16;
constexpr uint8_t kDropLane = 15;

// No cycle on one VL proves that there is none on several. So the VLs are read only for routes near a cycle.
class LoopFinder {
  public:
    LoopFinder(const SwitchGraph& graph, const RouteSurvey& survey, RouteReader* reader)
        : graph_(graph), routes_(*graph.topology.routes), cyclic_(survey.cyclic), reader_(reader), tree_(graph) {}

    CreditLoop find() {
        CreditLoop suspect{CreditLoop::Proof::lanes_unknown, find_cycle(cyclic_), {}};
        suspect.flows = witnesses_of(suspect.channels);
        if (auto loop = loop_among(suspect.flows)) return *loop;
        if (routes_.lanes.empty()) return suspect;

        const auto all = flows_near_cycles();
        if (auto loop = all ? loop_among(*all) : std::nullopt) return *loop;
        if (all && is_all_known_) return {};
        suspect.proof = all ? CreditLoop::Proof::levels_unknown : CreditLoop::Proof::too_many_routes;
        return suspect;
    }

  private:
    struct Passage {
        Turn turn;
        uint32_t channel;
    };

    bool is_cyclic(uint32_t one, uint32_t other) const {
        return std::ranges::binary_search(cyclic_, Dependency{one, other});
    }
    LidPair lids_of(const Flow& flow) const { return {graph_.terminals[flow.source].lid, flow.destination.lid}; }

    // Each two steps of a route that arrives, as far as they are near a cycle.
    template <typename Visit>
    void for_each_dependency(const Flow& flow, const Visit& visit) const {
        uint32_t where = graph_.switch_of(flow.source);
        uint8_t entry = graph_.channels[graph_.terminals[flow.source].channel].port;
        std::optional<Passage> last;
        while (const auto exit = graph_.exit_for(where, flow.destination.lid)) {
            const Channel& channel = graph_.channels[*exit];
            if (channel.leads != Channel::Leads::to_switch) return;
            const Passage passage{{graph_.switches[where].node, entry, channel.port}, *exit};
            if (last && is_cyclic(last->channel, *exit)) visit(*last, passage);
            last = passage;
            where = channel.to;
            entry = channel.entry;
        }
    }

    std::vector<Flow> witnesses_of(const std::vector<uint32_t>& cycle) {
        std::vector<Flow> flows(cycle.size());
        std::vector<bool> found(cycle.size());
        for_each_destination(graph_, [&](Destination destination) {
            bool is_grown = false;
            const auto takes = [&](uint32_t channel) {
                return graph_.exit_for(graph_.channels[channel].from, destination.lid) == channel;
            };
            for (size_t index = 0; index < cycle.size(); ++index) {
                if (found[index] || !takes(cycle[index]) || !takes(cycle[(index + 1) % cycle.size()])) continue;
                if (!std::exchange(is_grown, true)) tree_.grow(destination.terminal, destination.lid);
                const uint32_t from = graph_.channels[cycle[index]].from;
                if (!tree_.has(from) || tree_.at(from).outcome != Outcome::arrives) continue;
                flows[index] = {tree_.at(from).witness, destination};
                found[index] = true;
            }
        });
        return flows;
    }

    // Empty if they are too many.
    std::optional<std::vector<Flow>> flows_near_cycles() {
        std::vector<Flow> flows;
        std::vector<bool> is_near(graph_.switches.size());
        for_each_destination(graph_, [&](Destination destination) {
            if (flows.size() > kMostPathQueries) return;
            tree_.grow(destination.terminal, destination.lid);
            for (const uint32_t where : tree_.reached()) {
                const RouteTree::Step& step = tree_.at(where);
                const uint32_t next = graph_.channels[step.exit].to;
                is_near[where] = step.outcome == Outcome::arrives && step.goes_on &&
                                 (is_near[next] || is_cyclic(step.exit, tree_.at(next).exit));
                if (!is_near[where]) continue;
                for (const uint32_t source : graph_.switches[where].terminals) flows.push_back({source, destination});
            }
        });
        return flows.size() > kMostPathQueries ? std::nullopt : std::optional(flows);
    }

    void read_for(const std::vector<Flow>& flows) {
        if (reader_ == nullptr) return;
        std::set<Turn> turns;
        for (const Flow& flow : flows)
            for_each_dependency(flow, [&](Passage one, Passage other) { turns.insert({one.turn, other.turn}); });
        reader_->read_lanes(turns);
        std::vector<LidPair> pairs;
        for (const Flow& flow : flows) {
            bool matters = false;
            for_each_dependency(flow, [&](Passage one, Passage other) {
                matters |= !has_one_lane(one.turn) || !has_one_lane(other.turn);
            });
            if (matters) pairs.push_back(lids_of(flow));
        }
        reader_->read_levels(pairs);
    }

    bool has_one_lane(Turn turn) const {
        const auto table = routes_.lanes.find(turn);
        if (table == routes_.lanes.end()) return false;
        return table->second.operational == 1 ||
               table->second.lanes == table->second.lane_of(0) * 0x1111'1111'1111'1111U;
    }

    // A manager keeps to the VLs that a port runs, and an engine that spreads routes over VLs has it set the tables.
    static bool is_untouched(const LaneTable& table) {
        for (uint8_t level = 0; level < kLaneCount; ++level) {
            if (table.lane_of(level) >= table.operational && table.lane_of(level) != kDropLane) return true;
        }
        return false;
    }

    std::optional<uint8_t> lane_at(Turn turn, const Flow& flow) const {
        const auto table = routes_.lanes.find(turn);
        if (table == routes_.lanes.end()) return std::nullopt;
        if (has_one_lane(turn)) return table->second.operational == 1 ? 0 : table->second.lane_of(0);
        if (const auto level = routes_.levels.find(lids_of(flow)); level != routes_.levels.end())
            return table->second.lane_of(level->second);
        if (routes_.levels.empty() && is_untouched(table->second)) return table->second.lane_of(0);
        return std::nullopt;
    }

    std::optional<CreditLoop> loop_among(const std::vector<Flow>& flows) {
        read_for(flows);
        is_all_known_ = true;
        std::map<Dependency, const Flow*> causes;  // between a channel's VL and the next one's
        for (const Flow& flow : flows) {
            for_each_dependency(flow, [&](Passage one, Passage other) {
                const auto first = lane_at(one.turn, flow), second = lane_at(other.turn, flow);
                is_all_known_ &= first && second;
                if (!first || !second || first == kDropLane || second == kDropLane) return;
                causes.emplace(Dependency{one.channel * kLaneCount + *first, other.channel * kLaneCount + *second},
                               &flow);
            });
        }
        std::vector<Dependency> all;
        all.reserve(causes.size());
        for (const auto& cause : causes) all.push_back(cause.first);
        const auto cycle = find_cycle(near_cycles(std::move(all)));
        if (cycle.empty()) return std::nullopt;
        CreditLoop loop{CreditLoop::Proof::shown, {}, {}};
        for (size_t index = 0; index < cycle.size(); ++index) {
            loop.channels.push_back(cycle[index] / kLaneCount);
            loop.flows.push_back(*causes.at({cycle[index], cycle[(index + 1) % cycle.size()]}));
        }
        return loop;
    }

    const SwitchGraph& graph_;
    const Routes& routes_;
    const std::vector<Dependency>& cyclic_;
    RouteReader* reader_;
    RouteTree tree_;
    bool is_all_known_ = false;  // of the last loop_among
};

}  // namespace

CreditLoop find_credit_loop(const SwitchGraph& graph, const RouteSurvey& survey, RouteReader* reader) {
    return survey.cyclic.empty() ? CreditLoop() : LoopFinder(graph, survey, reader).find();
}

}  // namespace ibkit::fabric
