#include "performance/soak_sets.h"

namespace ibkit::performance {
namespace {

constexpr size_t kMostSets = 100;
// What a loaded direction adds to a set's score, and what each further flow that shares it takes away.
constexpr long kWorthOfWanted = 1000;
constexpr long kWorthOfOther = 10;
constexpr long kCostOfSharing = 1;

// The fewest sets is a problem of set cover, so this is a local search. A set is a permutation of each fabric's ports.
// A move sends a flow over a cable that is idle, by exchanging two senders' receivers. It stands unless the score
// falls.
class SetSearch {
  public:
    SetSearch(const SoakRoutes& routes, std::vector<bool> wanted, const std::set<Flow>& banned)
        : routes_(routes),
          wanted_(std::move(wanted)),
          banned_(banned),
          receivers_(routes.bed.ports.size()),
          senders_(receivers_.size()),
          members_of_(receivers_.size()),
          paths_(receivers_.size()),
          flows_on_(wanted_.size()),
          is_listed_(wanted_.size()) {
        // Half way round, which crosses the top of a tree. With evenly spread routes, that may be all that it takes.
        for (const Ports& members : routes.fabrics) {
            for (size_t index = 0; index < members.size(); ++index) {
                const Flow flow{members[index], members[(index + members.size() / 2) % members.size()]};
                members_of_[flow.sender] = &members;
                connect(flow);
                lay(flow, paths_[flow.sender]);
                count(paths_[flow.sender], 1);
                ++ports_;
            }
        }
    }

    // Empty if it loads no wanted cable.
    Flows next_set() {
        const auto is_wanted = [&](Part part) { return wanted_[routes_.whole(part)]; };
        if (std::ranges::none_of(routes_.used, is_wanted)) return {};
        fill_gaps(true);
        fill_gaps(false);
        relieve_shared_cables();
        bool is_of_use = false;
        for (const Part part : routes_.used) {
            if (!is_wanted(part) || !is_complete(part)) continue;
            wanted_[routes_.whole(part)] = false;
            is_of_use = true;
        }
        Flows set;
        for (size_t sender = 0; is_of_use && sender < paths_.size(); ++sender) {
            if (!paths_[sender].empty()) set.push_back({sender, receivers_[sender]});
        }
        return set;
    }

  private:
    bool is_complete(Part part) const {
        return is_loaded(routes_, part, [&](Part way) { return flows_on_[way] > 0; });
    }

    long worth(Part part) const {
        const long there = flows_on_[part];
        const long back = flows_on_[routes_.reverse(part)];
        const long directions = std::min(there, 1L) + std::min(back, 1L);
        const long unit = wanted_[routes_.whole(part)] ? kWorthOfWanted : kWorthOfOther;
        return unit * (is_complete(part) ? 3 : directions) - kCostOfSharing * (there + back - directions);
    }

    // Gives what the score gains.
    long count(const std::vector<Part>& path, int flows) {
        long gain = 0;
        for (const Part part : path) {
            gain -= worth(part);
            flows_on_[part] += flows;
            gain += worth(part);
        }
        return gain;
    }

    void lay(Flow flow, std::vector<Part>& path) const {
        routes_.lay(flow, path);
        if (banned_.contains(flow)) path.clear();
    }

    void connect(Flow flow) {
        receivers_[flow.sender] = flow.receiver;
        senders_[flow.receiver] = flow.sender;
    }

    // Gives the gain, which is negative if the move was taken back. Otherwise `one_` and `other_` hold the former
    // paths.
    long try_flow(Flow flow) {
        const Flow second{senders_[flow.receiver], receivers_[flow.sender]};
        if (second.sender == flow.sender) return -1;
        lay(flow, one_);
        lay(second, other_);
        const auto exchange = [&] {
            long gain = count(paths_[flow.sender], -1);
            gain += count(paths_[second.sender], -1);
            paths_[flow.sender].swap(one_);
            paths_[second.sender].swap(other_);
            gain += count(paths_[flow.sender], 1);
            return gain + count(paths_[second.sender], 1);
        };
        const long gain = exchange();
        if (gain < 0) {
            exchange();
        } else {
            connect(flow);
            connect(second);
        }
        return gain;
    }

    size_t draw(const Ports& ports) { return ports[random_() % ports.size()]; }

    Flow draw_flow_over(Part part) {
        if (!routes_.bed.is_port(part)) return routes_.draw_flow_over(part, random_);
        const size_t port = port_of(part);
        const size_t partner = draw(*members_of_[port]);
        return part == sending(port) ? Flow{port, partner} : Flow{partner, port};
    }

    void list_gaps(const std::vector<Part>& parts, bool only_wanted) {
        for (const Part part : parts) {
            if (flows_on_[part] > 0 || is_listed_[part] || (only_wanted && !wanted_[routes_.whole(part)])) continue;
            is_listed_[part] = true;
            gaps_.push_back(part);
        }
    }

    void fill_gaps(bool only_wanted) {
        list_gaps(routes_.used, only_wanted);
        const size_t patience = only_wanted ? 20'000 + 30 * ports_ : 2'000 + 3 * ports_;
        size_t in_vain = 0;
        for (size_t left = 10 * patience; left > 0 && in_vain < patience && !gaps_.empty(); --left) {
            Part& gap = gaps_[random_() % gaps_.size()];
            if (flows_on_[gap] > 0) {
                is_listed_[gap] = false;
                gap = gaps_.back();
                gaps_.pop_back();
                continue;
            }
            const long gain = try_flow(draw_flow_over(gap));
            in_vain = gain > 0 ? 0 : in_vain + 1;
            if (gain < 0) continue;
            list_gaps(one_, only_wanted);
            list_gaps(other_, only_wanted);
        }
        for (const Part gap : std::exchange(gaps_, {})) is_listed_[gap] = false;
    }

    // Where a leaf has more hosts than uplinks, the flows that no uplink needs run faster within the leaf.
    void relieve_shared_cables() {
        constexpr int kTries = 30;
        const auto is_shared = [&](Part part) { return flows_on_[part] > 1; };
        for (size_t sender = 0; sender < paths_.size(); ++sender) {
            const auto leaf = routes_.bed.ports[sender].leaf;
            for (int left = kTries; leaf && left > 0 && std::ranges::any_of(paths_[sender], is_shared); --left)
                try_flow({sender, draw(routes_.ports_on(*leaf))});
        }
    }

    const SoakRoutes& routes_;
    std::vector<bool> wanted_;
    const std::set<Flow>& banned_;
    size_t ports_ = 0;
    Ports receivers_, senders_;             // by the port at the other end
    std::vector<const Ports*> members_of_;  // by port: those of its fabric
    std::vector<std::vector<Part>> paths_;  // by sender
    std::vector<int> flows_on_;             // by part
    std::vector<Part> gaps_;                // parts that were idle when they were listed
    std::vector<bool> is_listed_;
    std::vector<Part> one_, other_;
    std::mt19937 random_;
};

}  // namespace

std::vector<Flows> plan_sets(const SoakRoutes& routes, std::vector<bool> wanted, const std::set<Flow>& banned) {
    SetSearch search(routes, std::move(wanted), banned);
    std::vector<Flows> sets;
    while (sets.size() < kMostSets) {
        Flows set = search.next_set();
        if (set.empty()) break;
        sets.push_back(std::move(set));
    }
    return sets;
}

}  // namespace ibkit::performance
