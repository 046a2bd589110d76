#include "performance/timetable.h"

#include <set>

namespace ibkit::performance {
namespace {
constexpr size_t kMostEnds = 150'000;  // their results are about 70 MB of JSON
constexpr size_t kMostCoverageRounds = 16;
constexpr size_t kLeastRetests = 4;
constexpr size_t kMostRetests = 8;                                // a playbook has a play for each
constexpr size_t kUsualSteps = kExploringRounds + kLeastRetests;  // after the fixed rounds, for each of a port's turns

// Hosts go through a timetable by themselves, also after Ctrl-C, so it should take only minutes.
size_t rounds_in_a_timetable(const Testbed& testbed, long duration) {
    constexpr long kSeconds = 300;
    constexpr long kSecondsToSetUp = 4;
    constexpr long kLeastRounds = 8;
    const auto by_time = static_cast<size_t>(std::max(kLeastRounds, kSeconds / (duration + kSecondsToSetUp)));
    return std::clamp<size_t>(kMostEnds / (2 * testbed.ports.size()), 1, by_time);
}

void append(std::vector<Trial>& trials, const std::vector<Trial>& more) {
    trials.insert(trials.end(), more.begin(), more.end());
}

// The trials with the results that a healthy cluster is sure to give.
std::vector<Trial> assume_healthy(const Analysis& before, std::vector<Trial> trials) {
    for (Trial& trial : trials) {
        trial.sender_end = trial.receiver_end = Ending::done;
        trial.gbps = std::numeric_limits<float>::max();
        trial.latency_us = 0;
    }
    const Analysis sharing(before.testbed, trials, {}, before.limits);
    for (size_t index = 0; index < trials.size(); ++index) {
        const Reading& reading = sharing.readings[index];
        trials[index].sharing = reading.sharing;
        trials[index].gbps = reading.crowded ? 0 : std::max(1.0, reading.path.ceiling);
    }
    return trials;
}

void add_coverage(Timetable& first, const Analysis& before) {
    const size_t turns = before.testbed.turns;
    std::vector<Trial> assumed = assume_healthy(before, first.trials);
    for (size_t step = 1; step <= std::max(kMostCoverageRounds, kExploringRounds * turns); ++step) {
        const auto round = plan_coverage(Analysis(before.testbed, assumed, {}, before.limits), first.rounds + 1, step);
        // The first steps do not look for untried cables, so the next may have work though they have none.
        if (round.empty() && step > turns) return;
        if (!round.empty()) ++first.rounds;
        append(first.trials, round);
        append(assumed, assume_healthy(before, round));
    }
}

// The ports take turns at the few references, so this takes as many rounds as it does.
Timetable next_turns_at_references(const Analysis& before, const Journal& journal) {
    Timetable next{.certain = 1};
    std::vector<Trial> assumed = journal.trials;
    for (; next.rounds < 2 * before.ports.size(); ++next.rounds) {
        const Analysis so_far(before.testbed, assumed, journal.summary, before.limits);
        const auto round = plan_coverage(so_far, journal.rounds + next.rounds + 1, 1);
        if (round.empty()) break;
        append(next.trials, round);
        append(assumed, assume_healthy(before, round));
    }
    return next.rounds > 0 ? next : Timetable();
}

// Retests, and new turns for the ports whose reference has turned out to be faulty or is gone.
Timetable next_with_references(const Analysis& analysis, const Journal& journal) {
    std::set<size_t> timetables;
    for (const Trial& trial : journal.trials) timetables.insert(trial.first_round);
    if (timetables.size() > kMostRetests) return {};
    Timetable turns = next_turns_at_references(analysis, journal);
    if (journal.rounds == 0 || turns.rounds > 1) return turns;
    auto trials = plan_retests(analysis, journal.rounds + 1, {kMostRetests - timetables.size(), true});
    return trials.empty() ? Timetable() : Timetable{1, std::move(trials), 1};
}

// A timetable whose hosts have all dropped out stays empty, since callers count on their number.
Timetable next_fixed_rounds(const Analysis& analysis, size_t done, size_t fixed, long duration) {
    const size_t most = rounds_in_a_timetable(analysis.testbed, duration);
    Timetable next{.rounds = std::min(most, fixed - done), .certain = (fixed - done + most - 1) / most};
    for (size_t round = done + 1; round <= done + next.rounds; ++round)
        append(next.trials, plan_all_pairs(analysis, round));
    return next;
}

Timetable next_retests(const Analysis& analysis, const Journal& journal, size_t fixed) {
    const size_t coverage_steps = std::max(journal.first_timetable_rounds, fixed) - fixed;
    const size_t last_step =
        std::clamp(kUsualSteps * analysis.testbed.turns, coverage_steps + kLeastRetests, coverage_steps + kMostRetests);
    const size_t step = journal.rounds + 1 - fixed;
    if (step > last_step) return {};
    auto trials = plan_retests(analysis, journal.rounds + 1, {last_step - step, coverage_steps > 0});
    return trials.empty() ? Timetable() : Timetable{1, std::move(trials), 1};
}

}  // namespace

Timetable plan_timetable(const Analysis& analysis, const Journal& journal, Schedule schedule, long duration) {
    const size_t fixed = fixed_rounds(analysis.testbed, schedule);
    Timetable next;
    if (analysis.testbed.has_references()) {
        next = next_with_references(analysis, journal);
    } else if (journal.rounds < fixed) {
        next = next_fixed_rounds(analysis, journal.rounds, fixed, duration);
    } else if (journal.rounds > 0) {
        next = next_retests(analysis, journal, fixed);
    }
    if (journal.rounds == 0 && next.rounds == fixed && !analysis.testbed.has_references()) {
        add_coverage(next, analysis);
        next.certain = next.rounds > 0 ? 1 : 0;
    }
    for (Trial& trial : next.trials) {
        trial.first_round = journal.rounds + 1;
        trial.last_round = journal.rounds + next.rounds;
    }
    return next;
}

std::vector<std::vector<size_t>> find_predecessors(const Testbed& testbed, const std::vector<Trial>& trials,
                                                   size_t fixed_rounds) {
    const auto is_in = [&](size_t port, const Trial& trial) {
        const std::string& host = testbed.ports[port].endpoint.host;
        return host == testbed.ports[trial.sender].endpoint.host || host == testbed.ports[trial.receiver].endpoint.host;
    };
    std::vector<std::vector<size_t>> predecessors(trials.size());
    std::map<Part, size_t> last_users;
    for (size_t index = 0; index < trials.size(); ++index) {
        const Trial& trial = trials[index];
        if (trial.round <= fixed_rounds) continue;
        const Path path = testbed.path(trial.sender, trial.receiver);
        for (const Part part : path.cables.empty() ? path.uplinks : path.cables) {
            const size_t last = std::exchange(last_users.emplace(part, index).first->second, index);
            const bool shares_a_host = is_in(trial.sender, trials[last]) || is_in(trial.receiver, trials[last]);
            if (!shares_a_host && std::ranges::count(predecessors[index], last) == 0)
                predecessors[index].push_back(last);
        }
    }
    return predecessors;
}

}  // namespace ibkit::performance
