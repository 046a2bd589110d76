#include "performance/inquiry.h"

namespace ibkit::performance {
namespace {

// The networks on which more tests were slow between sound switches than a few bad cables explain. Under hash-based
// routing, sound flows meet on an uplink by chance.
std::set<const Network*> find_restless(const Analysis& analysis) {
    constexpr size_t kLeastStrays = 5;
    const Testbed& bed = analysis.testbed;
    std::map<const Network*, std::pair<size_t, size_t>> counts;
    for (const Reading& one : analysis.readings) {
        if (one.path.routing != Routing::unknown || !one.path.crosses() || one.quiet || one.grade == Grade::none)
            continue;
        auto& [strays, tests] = counts[bed.network_of(one.path.parts[0])];
        ++tests;
        const auto is_switch = [&](Part part) { return bed.kind(part) == PartKind::switch_node; };
        if (one.is_far_behind() && !one.explained && std::ranges::none_of(one.open, is_switch)) ++strays;
    }
    std::set<const Network*> restless;
    for (const auto& [network, count] : counts) {
        if (count.first >= std::max(kLeastStrays, count.second / 10)) restless.insert(network);
    }
    return restless;
}

const char* what_is_cleared(const Testbed& bed, Part blamed, const Readings& readings) {
    if (!bed.is_port(blamed)) return "Those ports and the other cables do well on other routes.";
    if (!std::ranges::all_of(readings, [](const Reading* one) { return one->path.known; }))
        return "Its partners do well without it; the routes are not known.";
    if (bed.has_references() && std::ranges::all_of(readings, [](const Reading* one) { return one->path.crosses(); }))
        return "Its partners do well without it; none is on its leaf switch, so the way there is not cleared.";
    return "Its partners and the routes do well without it.";
}

}  // namespace

bool all_failed(const Readings& readings) {
    return std::ranges::all_of(readings, [](const Reading* one) { return one->grade == Grade::failed; });
}

Inquiry::Inquiry(Verdict& verdict)
    : verdict_(verdict), analysis_(verdict.analysis), bed_(verdict.bed), restless_(find_restless(analysis_)) {
    for (const Reading& one : analysis_.readings) unsolved_.push_back(one.is_bad() && !one.explained);
}

void Inquiry::solve(const Readings& readings) {
    for (const Reading* one : readings) unsolved_[one - analysis_.readings.data()] = false;
}

Readings Inquiry::unsolved_doubts(Part way) const {
    Readings found = analysis_.parts[way].doubts;
    std::erase_if(found, [&](const Reading* one) { return !is_unsolved(one); });
    return found;
}

Readings Inquiry::unsolved_readings() const {
    Readings found;
    for (const Reading& one : analysis_.readings) {
        if (is_unsolved(&one)) found.push_back(&one);
    }
    return found;
}

bool Inquiry::doubts_tables(Part part) const {
    return !bed_.is_port(part) && restless_.contains(bed_.network_of(part));
}

Strings Inquiry::scan_messages(Part part) const {
    Strings messages;
    for (const auto& finding : bed_.findings_on(part)) messages.push_back(finding.message);
    return messages;
}

void Inquiry::blame(Part part, const Readings& readings, const char* reason) {
    solve(readings);
    const bool failed = all_failed(readings);
    const Strings scanned = scan_messages(part);
    const std::string facts = cat(failed ? " fails its tests: " : " is slow: ", verdict_.figures(readings), ". ",
                                  reason != nullptr ? reason : what_is_cleared(bed_, part, readings),
                                  scanned.empty() ? "" : " The scan adds: " + join(scanned, " "));
    const auto finding = [&](const char* check, const std::string& message) {
        return Finding{failed ? "test_failed" : check, Severity::error, message};
    };
    const std::string link = bed_.link_name(part);
    const size_t port = port_of(part);
    if (!bed_.is_port(part)) {
        verdict_.add(finding("slow_cable",
                             cat("The cable ", link, facts, scanned.empty() ? " Reseat or replace this cable." : "")),
                     "cable");
    } else if (!scanned.empty()) {
        verdict_.add_at(port, PortStatus::slow, finding("slow_cable", cat("The cable of ", verdict_.name(port), facts)),
                        "cable");
    } else if (const Strings& slot = bed_.ports[port].slot_findings; !slot.empty() && !failed) {
        verdict_.add_at(port, PortStatus::slow,
                        finding("slow_slot", cat("The PCIe slot of ", verdict_.name(port), facts,
                                                 " The host checks add: ", slot[0])),
                        "slot");
    } else {
        verdict_.add_at(
            port, PortStatus::slow,
            finding("slow_port", cat(verdict_.name(port), facts,
                                     " Check the host's load and its kernel's log; then reseat or replace the cable",
                                     link.empty() ? "" : " " + link, ", and then the adapter.")),
            "port");
    }
    verdict_.findings.back().location.ends = bed_.ends_of(part);
}

void Inquiry::name_confirmed_parts() {
    for (Part part = 0; part < analysis_.parts.size(); ++part) {
        const Readings& evidence = analysis_.parts[part].evidence;
        if (evidence.empty() || (bed_.is_port(part) && verdict_.ports[port_of(part)] == PortStatus::slow)) continue;
        if (bed_.kind(part) != PartKind::uplinks && (!doubts_tables(part) || !scan_messages(part).empty())) {
            blame(part, evidence);
        } else if (!blame_by_exclusion(evidence)) {
            verdict_.add({all_failed(evidence) ? "test_failed" : "slow_unexplained", Severity::error,
                          cat(verdict_.figures(evidence),
                              ". Those ports do well on other routes. No table tells which cable the packets took. ",
                              list_suspects(evidence), " Check their error counters.")});
        }
    }
}

void name_slow_parts(Verdict& verdict) {
    Inquiry inquiry(verdict);
    inquiry.name_slow_rails();
    inquiry.name_most_hosts();
    inquiry.name_switches();
    inquiry.name_hosts();
    inquiry.name_confirmed_parts();
    inquiry.name_open_cases();
    inquiry.name_slow_pairs();
    inquiry.name_the_rest();
    inquiry.name_pairs_at_the_floor();
}

}  // namespace ibkit::performance
