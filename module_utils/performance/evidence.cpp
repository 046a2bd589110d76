#include "performance/evidence.h"

#include <cmath>

namespace ibkit::performance {
namespace {

void find_open_parts(Analysis& analysis) {
    std::vector<double> carried_since(analysis.parts.size());
    for (auto last = analysis.readings.rbegin(); last != analysis.readings.rend();) {
        const size_t round = last->trial->round;
        const auto first =
            std::find_if(last, analysis.readings.rend(), [&](const auto& one) { return one.trial->round != round; });
        for (auto one = last; one != first; ++one) {
            for (const Part part : one->path.parts) carried_since[part] = std::max(carried_since[part], one->carried());
        }
        for (; last != first; ++last) {
            if (!last->is_bad()) continue;
            std::ranges::copy_if(last->path.parts, std::back_inserter(last->open),
                                 [&](Part part) { return carried_since[part] < last->limit; });
        }
    }
    for (const Reading& reading : analysis.readings) {
        for (const Part part : reading.open) analysis.parts[part].doubts.push_back(&reading);
    }
}

// The more figures are behind by chance, the more it takes to get as many in a row only once in a million.
size_t count_marginal_tests_to_blame(const Analysis& analysis) {
    constexpr double kLeastChance = 0.03;
    constexpr double kTestsAssumedGood = 50;  // among few tests, one is no measure
    const auto by_chance = std::ranges::count_if(
        analysis.readings, [](const Reading& one) { return one.grade == Grade::marginal && one.open.empty(); });
    const double chance = static_cast<double>(analysis.summary.unexplained + by_chance) /
                          (static_cast<double>(analysis.trial_count()) + kTestsAssumedGood);
    return static_cast<size_t>(std::ceil(std::log(1e-6) / std::log(std::max(chance, kLeastChance))));
}

// The readings in which it is open beside bystanders only. A cable counts those that may have shared it, since few
// routes lead over it. Ports and uplinks have enough others, where the ports' places are known.
Readings evidence_against(const Analysis& analysis, Part whole) {
    const Testbed& bed = analysis.testbed;
    Readings evidence;
    for (const Part way : {whole, bed.reverse(whole)}) {
        for (const Reading* one : analysis.parts[way].doubts) {
            if (one->explained || (!one->quiet && one->path.known && bed.kind(whole) != PartKind::cable)) continue;
            const auto is_in_the_way = [&](Part part) {
                return part != way && !is_bystander(analysis, part, *one, whole);
            };
            if (std::ranges::none_of(one->open, is_in_the_way)) evidence.push_back(one);
        }
    }
    std::ranges::sort(evidence);
    return evidence;
}

bool is_conclusive(const Analysis& analysis, const Readings& evidence, Part whole) {
    if (!is_repeated(analysis, evidence) || can_explain(analysis.testbed, evidence, 1, whole)) return false;
    // A cable often leads to only one port, whose own fault may come and go.
    return analysis.testbed.is_port(whole) || evidence.size() > kTestsToBlame ||
           !can_explain(analysis.testbed, evidence, 2, whole);
}

// Those with the most against them go first, and take with them the doubt that they cast on others.
bool confirm_faults(Analysis& analysis) {
    const Testbed& bed = analysis.testbed;
    std::vector<std::pair<size_t, Part>> suspects;
    for (Part part = 0; part < analysis.parts.size(); ++part) {
        if (bed.whole(part) != part || bed.kind(part) == PartKind::switch_node) continue;
        const size_t count = analysis.parts[part].doubts.size() + analysis.parts[bed.reverse(part)].doubts.size();
        if (count >= kTestsToBlame) suspects.emplace_back(count, part);
    }
    std::ranges::sort(suspects, std::greater());
    bool any = false;
    for (const auto& [count, part] : suspects) {
        Readings evidence = evidence_against(analysis, part);
        if (!is_conclusive(analysis, evidence, part)) continue;
        any = true;
        analysis.parts[part].evidence = std::move(evidence);
        for (const Part way : {part, bed.reverse(part)}) {
            for (const Reading* one : analysis.parts[way].doubts)
                analysis.readings[one - analysis.readings.data()].explained = true;
        }
    }
    for (PartState& part : analysis.parts)
        std::erase_if(part.doubts, [](const Reading* one) { return one->explained; });
    return any;
}

}  // namespace

bool is_bystander(const Analysis& analysis, Part part, const Reading& reading, Part suspect) {
    const Testbed& bed = analysis.testbed;
    const Readings& doubts = analysis.parts[part].doubts;
    const auto is_likelier = [&](Part other) {
        return other == suspect || other == bed.reverse(suspect) ||
               (bed.kind(other) != PartKind::switch_node && bed.kind(part) != PartKind::switch_node &&
                analysis.parts[other].doubts.size() > doubts.size());
    };
    return analysis.parts[part].best >= reading.limit && std::ranges::all_of(doubts, [&](const Reading* one) {
               return one->explained || std::ranges::any_of(one->open, is_likelier);
           });
}

bool is_repeated(const Analysis& analysis, const Readings& readings) {
    const auto count = [&](const auto& test) { return static_cast<size_t>(std::ranges::count_if(readings, test)); };
    // Few pairs at a time are quiet on unknown routes, so one must do there.
    const size_t quiet_needed = count([](const Reading* one) { return one->path.known; }) > 0 ? 2 : 1;
    return count(&Reading::quiet) >= quiet_needed &&
           (count(&Reading::is_far_behind) >= kTestsToBlame || readings.size() >= analysis.marginal_tests_to_blame);
}

bool can_explain(const Testbed& testbed, const Readings& readings, int faults, Part spared) {
    if (readings.empty()) return true;
    const auto involves = [&](const Reading& one, Part whole) {
        const bool is_single = testbed.kind(whole) == PartKind::port || testbed.kind(whole) == PartKind::cable;
        const auto& parts = is_single ? one.path.parts : one.open;
        return has_item(parts, whole) || has_item(parts, testbed.reverse(whole));
    };
    return faults > 0 && std::ranges::any_of(readings[0]->path.parts, [&](Part part) {
               const Part whole = testbed.whole(part);
               if (whole == spared || !involves(*readings[0], whole)) return false;
               Readings rest = readings;
               std::erase_if(rest, [&](const Reading* one) { return involves(*one, whole); });
               return can_explain(testbed, rest, faults - 1, spared);
           });
}

void weigh_evidence(Analysis& analysis) {
    find_open_parts(analysis);
    analysis.marginal_tests_to_blame = count_marginal_tests_to_blame(analysis);
    while (confirm_faults(analysis)) {
    }
    for (Reading& reading : analysis.readings) {
        const std::pair pair(reading.trial->sender, reading.trial->receiver);
        if (reading.grade == Grade::good) analysis.slow_pairs.erase(pair);
        if (!reading.is_bad()) continue;
        // A part that is slow now was the likeliest cause also before it last did well.
        reading.explained =
            std::ranges::any_of(reading.path.parts, [&](Part part) { return analysis.is_confirmed_faulty(part); });
        if (reading.is_far_behind() && !reading.explained) analysis.slow_pairs[pair].push_back(&reading);
    }
    for (PartState& part : analysis.parts)
        std::erase_if(part.doubts, [](const Reading* one) { return one->explained; });
}

}  // namespace ibkit::performance
