#include "performance/schedule.h"

#include <numeric>
#include <random>
#include <set>

namespace ibkit::performance {
namespace {
constexpr size_t kExploringRounds = 4;  // of the first timetable: later ones would find few untried cables
constexpr size_t kFollowUpRounds = 3;   // what it takes to pin a slow figure on a cable
constexpr size_t kQuietRounds = 4;
constexpr size_t kMostSuspectResults = 5;  // after so many bad trials, another will not tell more
constexpr size_t kCandidates = 24;         // from each source: this keeps a round's cost in step with the cluster

bool can_pair(const Analysis& analysis, size_t sender, size_t receiver) {
    const PortState& from = analysis.ports[sender];
    const PortState& to = analysis.ports[receiver];
    return !from.is_out() && !to.is_out() && !from.cannot_call() && !to.cannot_answer();
}

// What a round is for, besides the suspects and the ports that have not been tried.
struct RoundAims {
    bool stays_within_leaves = false;  // so that the cables between them are later tried with proven ports
    bool tries_cables = false;
    bool only_planned_cables = false;  // those that an earlier round was to try
    bool is_among_last = false;
};

// Fills a round greedily: first the retests, then the ports and cables that have not been tried.
class RoundPlanner {
  public:
    RoundPlanner(const Analysis& analysis, size_t round, RoundAims aims)
        : analysis_(analysis),
          bed_(analysis.testbed),
          round_(round),
          aims_(aims),
          free_by_rail_(bed_.rails.size()),
          random_(round) {
        for (size_t port = 0; port < bed_.ports.size(); ++port) {
            if (analysis.ports[port].is_out() || analysis.is_confirmed_faulty(sending(port))) continue;
            free_by_rail_[bed_.ports[port].rail].insert(port);
            if (const auto leaf = bed_.ports[port].leaf) by_leaf_[{*leaf, bed_.ports[port].rail}].push_back(port);
        }
    }

    std::vector<Trial> plan() {
        for (const Part part : suspects()) bed_.is_cable(part) ? retest_cable(part) : retest_port(part);
        if (!aims_.is_among_last) retest_unexplained_pairs();
        for (size_t port = 0; port < bed_.ports.size(); ++port) retest_latency(port);
        has_retests_ = !trials_.empty();

        std::vector<size_t> order(bed_.ports.size());
        std::iota(order.begin(), order.end(), 0);
        std::ranges::stable_sort(order, std::greater(), [&](size_t port) {
            return int{is_untried(sending(port))} + int{is_untried(receiving(port))};
        });
        for (const size_t port : order) cover(port);
        if (aims_.is_among_last)
            retest_unexplained_pairs();  // in the last rounds, a port that was never tried matters more
        return std::move(trials_);
    }

  private:
    using Pairs = std::vector<std::pair<size_t, size_t>>;  // sender and receiver
    using Score = std::optional<double>;                   // of trying a path; empty if it is of no use

    bool is_free(size_t port) const { return free_by_rail_[bed_.ports[port].rail].contains(port); }
    const PartState& state(Part part) const { return analysis_.parts[part]; }
    bool is_untried(Part part) const { return !state(part).proven && state(part).suspect_results.empty(); }

    // Ports first, and of those the ones that there is evidence against.
    std::vector<Part> suspects() const {
        std::vector<Part> found;
        for (Part part = 0; part < analysis_.parts.size(); ++part) {
            const Readings& results = state(part).suspect_results;
            const bool is_exhausted =
                results.size() >= kMostSuspectResults && std::ranges::count_if(results, &Reading::quiet) >= 2;
            if (!results.empty() && !is_exhausted) found.push_back(part);
        }
        std::ranges::stable_sort(found, {}, [&](Part part) {
            return std::tuple(bed_.is_cable(part), state(bed_.whole(part)).evidence.empty(),
                              state(part).suspect_results.size());
        });
        return found;
    }

    // Free ports of the rail: those of the same leaf, the nearest in the inventory, and some from anywhere.
    std::vector<size_t> partners(size_t port, size_t from_anywhere = kCandidates) {
        const TestPort& own = bed_.ports[port];
        const auto& free = free_by_rail_[own.rail];
        std::vector<size_t> found;
        if (own.leaf) {
            for (const size_t other : by_leaf_[{*own.leaf, own.rail}]) {
                if (found.size() < kCandidates && is_free(other)) found.push_back(other);
            }
        }
        const size_t near = own.leaf && free.size() > from_anywhere ? 0 : std::max(from_anywhere, kCandidates);
        auto before = free.lower_bound(port);
        auto after = before;
        for (size_t count = 0; count < near; ++count) {
            if (before != free.begin()) found.push_back(*--before);
            if (after != free.end()) found.push_back(*after++);
        }
        for (size_t count = 0; near == 0 && count < from_anywhere; ++count) {
            const auto next = free.lower_bound(random_() % bed_.ports.size());
            found.push_back(next == free.end() ? *free.begin() : *next);
        }
        std::ranges::sort(found);
        found.erase(std::unique(found.begin(), found.end()), found.end());
        std::erase(found, port);
        return found;
    }

    Pairs pairs_for(Part part, size_t from_anywhere = kCandidates) {
        const size_t port = port_of(part);
        Pairs pairs;
        if (!is_free(port)) return pairs;
        for (const size_t other : partners(port, from_anywhere))
            pairs.push_back(part == sending(port) ? std::pair(port, other) : std::pair(other, port));
        return pairs;
    }

    bool fits(const Path& path) const {
        for (const Part part : path.parts) {
            if (bed_.is_cable(part) && (busy_cables_.contains(part) || analysis_.is_confirmed_faulty(part)))
                return false;
        }
        return std::ranges::all_of(std::array{path.parts[0], path.parts[1]}, [&](Part part) {
            const TestPort& port = bed_.ports[port_of(part)];
            const auto load = slot_loads_.find(port.slot);
            return load == slot_loads_.end() || !port.slot_gbps() || load->second + path.ceiling <= port.slot_gbps();
        });
    }

    // Among paths of equal score: a new partner, one whose handshakes work, and the nearest. Where routes are unknown,
    // a partner that did well is as good as a new one, since a new route may meet another pair's.
    double drawback(size_t sender, size_t receiver, bool is_known) const {
        const PortState& from = analysis_.ports[sender];
        const PortState& to = analysis_.ports[receiver];
        const auto met = std::ranges::count_if(from.readings, [&](const Reading* one) {
            return one->partner_of(sender) == receiver && (is_known || one->grade != Grade::good);
        });
        const double distance = std::abs(static_cast<double>(sender) - static_cast<double>(receiver));
        return std::min(2.0 * static_cast<double>(met), 6.0) + (!from.called && !from.unheard.empty() ? 1 : 0) +
               (!to.answered && !to.unanswered.empty() ? 1 : 0) + distance / static_cast<double>(bed_.ports.size());
    }

    std::optional<Path> best_of(const Pairs& pairs, const std::function<Score(const Path&)>& score_of) const {
        std::optional<Path> best;
        double most = 0;
        for (const auto& [sender, receiver] : pairs) {
            if (!is_free(sender) || !is_free(receiver) || !can_pair(analysis_, sender, receiver)) continue;
            Path path = bed_.path(sender, receiver);
            const Score score = fits(path) ? score_of(path) : std::nullopt;
            if (!score || (best && *score <= most)) continue;
            const double net = *score - drawback(sender, receiver, path.known);
            if (best && net <= most) continue;
            best = std::move(path);
            most = net;
        }
        return best;
    }

    void place(const std::optional<Path>& path) {
        if (!path) return;
        trials_.push_back({round_, port_of(path->parts[0]), port_of(path->parts[1])});
        for (const size_t port : {trials_.back().sender, trials_.back().receiver}) {
            free_by_rail_[bed_.ports[port].rail].erase(port);
            slot_loads_[bed_.ports[port].slot] += path->ceiling;
        }
        busy_cables_.insert(path->parts.begin() + 2, path->parts.end());
        if (!path->known) ++unknown_routes_;
    }

    // In the last rounds, pairs on unknown routes are kept few, so that a slow one counts.
    Score retest_score(const Path& path) const {
        if (!path.known && aims_.is_among_last && unknown_routes_ >= analysis_.quiet_pairs()) return std::nullopt;
        return (path.known ? 10 : 0) - static_cast<double>(path.switches.size()) / 2;
    }

    // Best is a path on which all else is cleared, and then one on which the rest is merely untried.
    Score suspect_score(Part suspect, const Path& path) const {
        const Readings& suspect_results = state(suspect).suspect_results;
        const double limit =
            suspect_results.back()->grade == Grade::failed ? suspect_results.back()->limit : analysis_.limit_of(path);
        const Score score = retest_score(path);
        if (!score || std::ranges::count(path.parts, suspect) == 0 || state(suspect).best >= limit) return std::nullopt;
        double untried = 0;
        double suspected = 0;
        for (const Part part : path.parts) {
            if (part == suspect || state(part).best >= limit) continue;
            if (state(part).suspect_results.empty()) untried += 10;
            if (!state(part).suspect_results.empty())
                suspected += 50 + 10 * static_cast<double>(state(part).suspect_results.size());
            // Failing again beside the same other suspect sets neither apart.
            const auto has_it = [&](const Reading* one) {
                return std::ranges::any_of(one->open, [&](Part open) { return bed_.whole(open) == bed_.whole(part); });
            };
            if (std::ranges::any_of(suspect_results, has_it)) suspected += 30;
        }
        const bool is_tried = suspect_results.size() >= (analysis_.any_good ? 3U : 2U) &&
                              std::ranges::any_of(suspect_results, &Reading::quiet);
        if (is_tried && (suspected > 0 || !analysis_.any_good)) return std::nullopt;
        return *score - untried - suspected;
    }

    void retest_port(Part part) {
        place(best_of(pairs_for(part), [&](const Path& path) { return suspect_score(part, path); }));
    }

    // Routes go by destination. So the last cables of a route are met by other senders to its receiver, and the first
    // by its sender's neighbours on the way to some other receivers.
    void retest_cable(Part part) {
        constexpr size_t kReceivers = 256;
        const Reading& last = *state(part).suspect_results.back();
        if (!analysis_.any_good) return;
        Pairs pairs = pairs_for(receiving(last.trial->receiver));
        const TestPort& sender = bed_.ports[last.trial->sender];
        const auto& neighbours = by_leaf_[{sender.leaf.value_or(0), sender.rail}];
        const auto sound = std::ranges::find_if(
            neighbours, [&](size_t port) { return is_free(port) && state(sending(port)).best >= last.limit; });
        if (sound != neighbours.end())
            std::ranges::copy(pairs_for(sending(*sound), kReceivers), std::back_inserter(pairs));
        place(best_of(pairs, [&](const Path& path) { return suspect_score(part, path); }));
    }

    void retest_unexplained_pairs() {
        for (const auto& [pair, readings] : analysis_.unexplained_pairs) {
            if (!is_repeated(readings)) place(best_of({pair}, [&](const Path& path) { return retest_score(path); }));
        }
    }

    void retest_latency(size_t port) {
        const PortState& own = analysis_.ports[port];
        if (own.latency_grade == LatencyGrade::none || own.high_latency.size() >= 2) return;
        Pairs pairs = pairs_for(sending(port));
        std::erase_if(pairs, [&](const auto& pair) {
            const PortState& partner = analysis_.ports[pair.second];
            return partner.latency_grade >= own.latency_grade || !state(receiving(pair.second)).proven;
        });
        place(best_of(pairs, [&](const Path& path) { return retest_score(path); }));
    }

    bool has_left_its_leaf(size_t port) const {
        return std::ranges::any_of(analysis_.ports[port].readings, [&](const Reading* one) {
            return bed_.ports[one->partner_of(port)].leaf != bed_.ports[port].leaf;
        });
    }

    Score coverage_score(const Path& path) const {
        const size_t sender = port_of(path.parts[0]);
        const TestPort& from = bed_.ports[sender];
        const TestPort& to = bed_.ports[port_of(path.parts[1])];
        const bool crosses = from.leaf && to.leaf && from.leaf != to.leaf;
        const bool explores = aims_.tries_cables && from.ceiling >= from.attainable && to.ceiling >= to.attainable;
        double gain = 0;
        if (is_untried(path.parts[0]) && to.ceiling >= from.attainable) gain += 100;
        if (is_untried(path.parts[1]) && from.ceiling >= to.attainable) gain += 100;
        if (explores && !aims_.only_planned_cables && crosses && !path.known && !has_left_its_leaf(sender)) gain += 10;
        for (const Part part : path.parts) {
            if (explores && bed_.is_cable(part) && is_untried(part) &&
                (!aims_.only_planned_cables || state(part).planned))
                gain += 10;
            if (!state(part).suspect_results.empty()) gain -= 45;
        }
        const Score tie_break = retest_score(path);
        if (gain <= 0 || (!tie_break && has_retests_)) return std::nullopt;
        return gain + tie_break.value_or(0) - (aims_.stays_within_leaves && crosses ? 20 : 0);
    }

    void cover(size_t port) {
        const bool explores = aims_.tries_cables && bed_.ports[port].leaf;
        Pairs pairs;
        for (const Part part : {sending(port), receiving(port)}) {
            if (explores || is_untried(part)) std::ranges::copy(pairs_for(part), std::back_inserter(pairs));
        }
        place(best_of(pairs, [&](const Path& path) { return coverage_score(path); }));
    }

    const Analysis& analysis_;
    const Testbed& bed_;
    size_t round_;
    RoundAims aims_;
    std::vector<std::set<size_t>> free_by_rail_;
    std::map<std::pair<uint32_t, size_t>, std::vector<size_t>> by_leaf_;  // and rail
    std::set<Part> busy_cables_;
    std::map<size_t, double> slot_loads_;
    size_t unknown_routes_ = 0;
    bool has_retests_ = false;
    std::mt19937 random_;  // seeded, so that the same results give the same plan
    std::vector<Trial> trials_;
};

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
            if ((step == 0 && round % 2 == 0) || !can_pair(analysis, trial.sender, trial.receiver))
                std::swap(trial.sender, trial.receiver);
            if (can_pair(analysis, trial.sender, trial.receiver)) trials.push_back(trial);
        }
    }
    return trials;
}

std::vector<Trial> plan_coverage(const Analysis& analysis, size_t round, size_t step) {
    const RoundAims aims{.stays_within_leaves = step == 1, .tries_cables = step > 1 && step <= kExploringRounds};
    return RoundPlanner(analysis, round, aims).plan();
}

std::vector<Trial> plan_retests(const Analysis& analysis, size_t round, size_t step, size_t last_step,
                                bool is_covered) {
    const RoundAims aims{.tries_cables = step + kFollowUpRounds <= last_step,
                         .only_planned_cables = is_covered,
                         .is_among_last = step + kQuietRounds > last_step};
    return RoundPlanner(analysis, round, aims).plan();
}

}  // namespace ibkit::performance
