#include "performance/schedule.h"

#include <numeric>

#include "performance/retests.h"

namespace ibkit::performance {
namespace {
constexpr size_t kFollowUpRounds = 3;  // what it takes to pin a slow figure on a cable
constexpr size_t kQuietRounds = 4;

// What a round is for, besides the suspects and the ports that have not been tried.
struct RoundAims {
    bool stays_within_leaves = false;  // so that the cables between them are later tried with proven ports
    bool tries_cables = false;
    bool only_planned_cables = false;  // those that an earlier round was to try
};

// Fills the rest of a round greedily with the ports and cables that have not been tried.
class Coverage {
  public:
    Coverage(const Analysis& analysis, Round& round, const Retests& retests, RoundAims aims)
        : analysis_(analysis),
          bed_(analysis.testbed),
          round_(round),
          retests_(retests),
          aims_(aims),
          has_retests_(!round.trials.empty()) {}

    void fill() {
        Ports order(bed_.ports.size());
        std::iota(order.begin(), order.end(), 0);
        std::ranges::stable_sort(order, std::greater(), [&](size_t port) {
            return int{is_untried(sending(port))} + int{is_untried(receiving(port))};
        });
        for (const size_t port : order) cover(port);
    }

  private:
    const PartState& state(Part part) const { return analysis_.parts[part]; }
    bool tries_cables() const { return aims_.tries_cables && !bed_.has_references(); }
    bool is_untried(Part part) const {
        const bool is_of_reference = bed_.is_port(part) && bed_.ports[port_of(part)].is_reference;
        return !is_of_reference && !state(part).proven && state(part).doubts.empty();
    }

    Score score(const Path& path) const {
        const TestPort& from = bed_.ports[path.sender()];
        const TestPort& to = bed_.ports[path.receiver()];
        double gain = 0;
        if (is_untried(path.parts[0]) && path.ceiling >= from.attainable) gain += 100;
        if (is_untried(path.parts[1]) && path.ceiling >= to.attainable) gain += 100;
        if (tries_cables() && from.ceiling >= from.attainable && to.ceiling >= to.attainable) {
            for (const Part part : path.cables.empty() ? path.uplinks : path.cables) {
                if (is_untried(part) && (!aims_.only_planned_cables || state(part).planned)) gain += 10;
            }
        }
        for (const Part part : path.parts) {
            if (!state(part).doubts.empty() && bed_.kind(part) != PartKind::switch_node) gain -= 45;
        }
        const Score tie_break = retests_.plain_score(path);
        if (gain <= 0 || (!tie_break && has_retests_)) return std::nullopt;
        return gain + tie_break.value_or(0) - (aims_.stays_within_leaves && path.crosses() ? 20 : 0);
    }

    void cover(size_t port) {
        const bool explores = tries_cables() && bed_.ports[port].leaf;
        Pairs pairs;
        for (const Part part : {sending(port), receiving(port)}) {
            if (explores || is_untried(part)) std::ranges::copy(round_.pairs_for(part), std::back_inserter(pairs));
        }
        round_.place_best(pairs, [&](const Path& path) { return score(path); });
    }

    const Analysis& analysis_;
    const Testbed& bed_;
    Round& round_;
    const Retests& retests_;
    RoundAims aims_;
    bool has_retests_;
};

// Two references of a rail show what its hardware can do. So a port that is above the floor but behind its like stands
// out, and one that is slow casts no doubt on them.
void pair_references(const Analysis& analysis, Round& round) {
    const Testbed& bed = analysis.testbed;
    const auto is_new = [&](Part part) {
        return std::ranges::none_of(analysis.ports[port_of(part)].readings, [&](const Reading* one) {
            return bed.is_among_references(one->path) && has_item(one->path.parts, part);
        });
    };
    for (const size_t port : bed.references) {
        const Ports& rail = bed.rails[bed.ports[port].rail];
        if (std::ranges::all_of(rail, [&](size_t other) { return bed.ports[other].is_reference; })) continue;
        Pairs pairs;
        for (const size_t other : bed.references) {
            if (bed.ports[other].rail == bed.ports[port].rail)
                pairs.insert(pairs.end(), {{port, other}, {other, port}});
        }
        round.place_best(pairs, [&](const Path& path) {
            const int gain = int{is_new(path.parts[0])} + int{is_new(path.parts[1])};
            return gain > 0 ? Score(100 * gain) : std::nullopt;
        });
    }
}

}  // namespace

size_t fixed_rounds(const Testbed& testbed, Schedule schedule) {
    size_t rounds = 0;
    for (const auto& rail : testbed.rails) {
        if (schedule == Schedule::full && rail.size() > 1) rounds = std::max(rounds, rail.size() - 1 + rail.size() % 2);
    }
    return rounds;
}

// The circle method: one seat stays, and the others move on by one each round.
std::vector<Trial> plan_all_pairs(const Analysis& analysis, size_t round) {
    std::vector<Trial> trials;
    for (const auto& rail : analysis.testbed.rails) {
        const size_t moving = rail.size() - 1 + rail.size() % 2;  // with an odd number, the fixed seat is empty
        if (rail.size() < 2 || round > moving) continue;
        for (size_t step = 0; step <= moving / 2; ++step) {
            const size_t one = (round - 1 + step) % moving;
            const size_t other = step == 0 ? moving : (round - 1 + moving - step) % moving;
            if (other == rail.size()) continue;
            Trial trial{round, rail[one], rail[other]};
            if ((step == 0 && round % 2 == 0) || !can_meet(analysis, trial.sender, trial.receiver))
                std::swap(trial.sender, trial.receiver);
            if (can_meet(analysis, trial.sender, trial.receiver)) trials.push_back(trial);
        }
    }
    return trials;
}

std::vector<Trial> plan_coverage(const Analysis& analysis, size_t number, size_t step) {
    const size_t turns = analysis.testbed.turns;
    Round round(analysis, number, analysis.testbed.has_references());
    const RoundAims aims{.stays_within_leaves = step <= turns,
                         .tries_cables = step > turns && step <= kExploringRounds * turns};
    pair_references(analysis, round);
    Coverage(analysis, round, Retests(analysis, round, false), aims).fill();
    return std::move(round.trials);
}

std::vector<Trial> plan_retests(const Analysis& analysis, size_t number, RetestStep step) {
    Round round(analysis, number, true);
    Retests retests(analysis, round, step.left < kQuietRounds);
    retests.try_ports(false);
    Coverage(analysis, round, retests, {.stays_within_leaves = true}).fill();
    retests.try_ports(true);
    retests.try_cables();
    retests.try_late_ports();
    const RoundAims aims{.tries_cables = step.left >= kFollowUpRounds, .only_planned_cables = step.is_covered};
    Coverage(analysis, round, retests, aims).fill();
    retests.try_slow_pairs(step.left > 0);
    return std::move(round.trials);
}

}  // namespace ibkit::performance
