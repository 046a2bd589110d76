#include <cmath>

#include "performance/evidence.h"
#include "performance/inquiry.h"

namespace ibkit::performance {
namespace {
constexpr size_t kMostOpenCases = 5;  // more are one finding

// A retest has borne it out, even if not often enough to blame a part.
bool is_borne_out(const Analysis& analysis, const Readings& readings) {
    const auto far = std::ranges::count_if(readings, &Reading::is_far_behind);
    const auto is_sure = [](const Reading* one) { return one->quiet && one->is_far_behind(); };
    return (far > 1 && std::ranges::any_of(readings, is_sure)) || is_repeated(analysis, readings);
}

}  // namespace

// The likeliest first: those that are in most of the readings, and have not done well since.
std::vector<Part> Inquiry::suspects_in(const Readings& readings) const {
    std::map<Part, double> weights;
    for (const Reading* one : readings) {
        for (const Part part : one->path.parts) {
            const bool is_open = has_item(one->open, part);
            const bool is_switch = bed_.kind(part) == PartKind::switch_node;
            if (is_open) weights[bed_.whole(part)] += is_switch ? 1.9 : 2;
            if (!is_open && !is_switch && one->open.empty()) weights[bed_.whole(part)] += 1;
        }
    }
    std::vector<Part> suspects;
    for (const auto& [part, weight] : weights) suspects.push_back(part);
    std::ranges::stable_sort(suspects, std::greater(), [&](Part part) { return weights[part]; });
    return suspects;
}

std::string Inquiry::list_suspects(const Readings& readings) const {
    Strings names;
    for (const Part part : suspects_in(readings)) names.push_back(bed_.name_of(part));
    return cat("Suspects: ", some_of(names, 6), ".");
}

// Where no retest cleared all others: the one suspect that has other findings, or is in every reading.
bool Inquiry::blame_by_exclusion(const Readings& readings) {
    std::vector<Part> common;
    std::set<Part> marked;
    for (const Part part : suspects_in(readings)) {
        const auto has_it = [&](const Reading* one) {
            return has_item(one->open, part) || has_item(one->open, bed_.reverse(part));
        };
        if (!std::ranges::all_of(readings, has_it)) continue;
        common.push_back(part);
        for (const Part one : bed_.kind(part) == PartKind::uplinks ? bed_.element(part).cables : std::vector{part}) {
            if (!scan_messages(one).empty() || (bed_.is_port(one) && !bed_.ports[port_of(one)].slot_findings.empty()))
                marked.insert(bed_.whole(one));
        }
    }
    if (marked.size() == 1) {
        blame(*marked.begin(), readings, "No other suspect has a finding.");
        return true;
    }
    if (common.size() != 1 || doubts_tables(common[0]) || !is_repeated(analysis_, readings)) return false;
    const PartKind kind = bed_.kind(common[0]);
    if ((kind != PartKind::port && kind != PartKind::cable) || can_explain(bed_, readings, 3, common[0])) return false;
    blame(common[0], readings, "It is all that these tests have in common.");
    return true;
}

void Inquiry::suspect_ports(const Readings& readings) {
    for (const Reading* one : readings) {
        for (const Part part : one->open) {
            const bool was_only_beside =
                analysis_.parts[part].doubts.size() == 1 && analysis_.parts[part].best >= one->limit;
            if (bed_.is_port(part) && !was_only_beside) verdict_.mark(port_of(part), PortStatus::unknown);
        }
    }
}

// Readings that have such a suspect in common are one case.
void Inquiry::name_open_cases() {
    std::map<Part, Readings> by_suspect;
    for (const Reading* one : unsolved_readings()) {
        for (const Part part : one->open) by_suspect[bed_.whole(part)].push_back(one);
    }
    std::erase_if(by_suspect, [&](const auto& entry) { return !is_borne_out(analysis_, entry.second); });
    std::vector<Readings> cases;
    while (!by_suspect.empty()) {
        Readings found = std::move(by_suspect.extract(by_suspect.begin()).mapped());
        std::set<const Reading*> seen(found.begin(), found.end());
        for (size_t next = 0; next < found.size(); ++next) {
            for (const Part part : found[next]->open) {
                const auto more = by_suspect.extract(bed_.whole(part));
                if (more)
                    std::ranges::copy_if(more.mapped(), std::back_inserter(found),
                                         [&](auto* one) { return seen.insert(one).second; });
            }
        }
        solve(found);
        if (!blame_by_exclusion(found)) cases.push_back(found);
        suspect_ports(found);
    }
    while (cases.size() > kMostOpenCases) {
        std::ranges::copy(cases.back(), std::back_inserter(cases[kMostOpenCases - 1]));
        cases.pop_back();
    }
    for (const Readings& readings : cases) {
        verdict_.add({all_failed(readings) ? "test_failed" : "slow_unexplained", Severity::error,
                      cat(verdict_.figures(readings),
                          ". Cannot tell what is at fault, for lack of a retest that sets it apart. ",
                          list_suspects(readings), " Measure each against a host that is known to be good.")});
    }
}

void Inquiry::name_slow_pairs() {
    Readings all;
    for (const auto& entry : analysis_.slow_pairs) {
        Readings readings = entry.second;
        std::erase_if(readings, [&](const Reading* one) { return !is_unsolved(one); });
        if (is_borne_out(analysis_, readings)) std::ranges::copy(readings, std::back_inserter(all));
    }
    if (all.empty()) return;
    solve(all);
    verdict_.add({all_failed(all) ? "test_failed" : "slow_unexplained", Severity::error,
                  cat(verdict_.figures(all),
                      ". Cannot tell what is at fault: the same pair does so again, but both its ports do well with "
                      "other partners. ",
                      list_suspects(all),
                      " Check the cables between their switches, and look for a fault that comes and goes.")});
}

bool Inquiry::may_have_met(const Reading& one) const {
    return !one.quiet && (!one.path.follows_tables() || restless_.contains(bed_.network_of(one.path.parts[0])));
}

// Flows that a hash sends over one cable get equal shares of it, so each has others beside it that are slow too.
// Anything else takes a fault, such as a slow spine under sprayed packets, which shows only under load and so in no
// retest.
bool Inquiry::is_share_of_an_uplink(const Reading& one, const UplinkUsers& users) const {
    constexpr double kPayload = 0.97, kTolerance = 0.1;
    if (one.grade != Grade::slow || one.gbps() <= 0 || !may_have_met(one)) return false;
    // Its cables and spines are only those of tables that the packets did not follow.
    const auto never_did_well = [&](Part part) {
        return (bed_.is_port(part) || bed_.kind(part) == PartKind::uplinks) && analysis_.parts[part].best < one.limit;
    };
    if (std::ranges::any_of(one.open, never_did_well)) return false;
    return std::ranges::any_of(one.path.uplinks, [&](Part uplinks) {
        const double flows = bed_.element(uplinks).gbps / one.gbps();
        const double whole = std::round(flows);
        return whole >= 2 && whole <= users.at({one.trial->round, uplinks}) &&
               std::abs(whole / flows - kPayload) <= kTolerance;
    });
}

void Inquiry::name_the_rest() {
    constexpr double kHalfWithNoise = 0.55;
    UplinkUsers users;
    for (const Reading& one : analysis_.readings) {
        for (const Part uplinks : one.path.uplinks) {
            const bool got_at_most_half =
                one.has_figures() && one.gbps() <= kHalfWithNoise * bed_.element(uplinks).gbps;
            users[{one.trial->round, uplinks}] += got_at_most_half ? 1 : 0;
        }
    }
    Readings failed, slow;
    size_t behind = analysis_.summary.unexplained;
    size_t shares = 0;
    for (const Reading* one : unsolved_readings()) {
        if (is_share_of_an_uplink(*one, users)) {
            ++shares;
            continue;
        }
        if (one->grade == Grade::marginal) ++behind;
        if (one->is_far_behind()) (one->grade == Grade::failed ? failed : slow).push_back(one);
        for (const Part part : one->is_far_behind() ? one->open : std::vector<Part>()) {
            if (bed_.is_port(part)) verdict_.mark(port_of(part), PortStatus::unknown);
        }
    }
    if (behind > 0)
        verdict_.skipped.push_back(cat("Blame for ", counted(behind, "test"),
                                       " that were a little behind their peers, which no retest bore out."));
    if (shares > 0) {
        verdict_.skipped.push_back(cat("Blame for ", counted(shares, "test"), " that got an even share of one uplink, ",
                                       "as under hash-based routing. The ports did well in other tests."));
    }
    if (!failed.empty()) {
        verdict_.add({"test_failed", Severity::warning,
                      cat(verdict_.figures(failed), ". No retest repeated that. ", list_suspects(failed))});
    }
    if (slow.empty()) return;
    // Those that nothing else can have slowed down come first.
    std::ranges::stable_sort(slow, {},
                             [](const Reading* one) { return std::pair(!one->quiet, one->gbps() / one->limit); });
    const bool any_may_have_met = std::ranges::any_of(slow, [&](const Reading* one) { return may_have_met(*one); });
    Readings telling = slow;
    if (any_may_have_met && slow[0]->quiet) std::erase_if(telling, [](const Reading* one) { return !one->quiet; });
    verdict_.add(
        {"slow_at_times", Severity::warning,
         cat(analysis_.summary.trials > 0 ? "At least " : "", slow.size(), " of ", analysis_.trial_count(), " tests ",
             slow.size() == 1 ? "was" : "were", " far too slow, and no retest bore that out: ", verdict_.figures(slow),
             ". ", list_suspects(telling), " Look for other traffic, or a fault that comes and goes.",
             any_may_have_met
                 ? " Pairs that ran together may also have met on an uplink, as they do under hash-based routing."
                 : "")});
}

}  // namespace ibkit::performance
