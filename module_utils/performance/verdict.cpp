#include "performance/verdict.h"

#include <set>

namespace ibkit::performance {
namespace {

// One cause is blamed without a retest of its own only if it would otherwise take more faults than these.
constexpr int kLikelyFaults = 2;

bool all_failed(const Readings& readings) {
    return std::ranges::all_of(readings, [](const Reading* one) { return one->grade == Grade::failed; });
}

std::string pcie_link(std::optional<int> width, std::optional<double> speed_gts) {
    return cat("x", width.value_or(0), " at ", to_text(compact_number(speed_gts)), " GT/s");
}

class Judge {
  public:
    Judge(const Analysis& analysis, long first_tcp_port)
        : analysis_(analysis), bed_(analysis.testbed), first_tcp_port_(first_tcp_port) {
        verdict_.ports.resize(bed_.ports.size(), PortStatus::good);
    }

    Verdict judge() {
        for (const Reading& reading : analysis_.readings) {
            if (reading.is_bad() && !reading.explained && !reading.open.empty()) unsolved_.push_back(&reading);
        }
        name_absent_ports();
        name_handshakes();
        for (Part part = 0; part < analysis_.parts.size(); ++part) {
            if (analysis_.parts[part].confirmed_faulty) blame(part, analysis_.parts[part].evidence);
        }
        name_switches();
        name_the_unsolved();
        name_unexplained_pairs();
        name_slots_and_rates();
        name_latency();
        name_the_unmeasured();
        std::ranges::stable_sort(verdict_.findings, {}, &Blame::severity);
        return std::move(verdict_);
    }

  private:
    std::string name(size_t port) const { return bed_.ports[port].endpoint.text(); }
    std::string pair_name(const Reading& one) const {
        return cat(name(one.trial->sender), " -> ", name(one.trial->receiver));
    }
    long tcp_port(size_t port) const { return first_tcp_port_ + static_cast<long>(bed_.ports[port].rail); }
    bool is_named(size_t port) const { return verdict_.ports[port] != PortStatus::good; }

    Blame& add(std::string check, Severity severity, std::string message, std::string culprit = "unknown") {
        return verdict_.findings.emplace_back(
            Blame{{std::move(check), severity, std::move(message)}, std::move(culprit)});
    }

    Blame& add_at(size_t port, PortStatus status, const Finding& finding, std::string culprit) {
        if (!is_named(port)) verdict_.ports[port] = status;
        Blame& added = add(finding.check, finding.severity, finding.message, std::move(culprit));
        added.host = bed_.ports[port].endpoint.host;
        added.port = port;
        return added;
    }

    std::string figures(const Readings& readings) const {
        Strings texts;
        for (const Reading* one : readings) {
            add_once(texts, one->grade == Grade::failed
                                ? pair_name(*one) + " failed"
                                : cat(pair_name(*one), " at ", fixed(one->trial->gbps.value_or(0), 1), " Gb/s"));
        }
        const Reading& last = *readings.back();
        return cat(some_of(texts, 3), last.grade == Grade::failed
                                          ? cat(": ", last.trial->error().empty() ? "no result" : last.trial->error())
                                          : cat(", where at least ", fixed(last.limit, 1), " is due"));
    }

    void name_absent_ports() {
        for (const auto& host : bed_.hosts_without_ports) {
            Blame& added = add(
                "no_active_port", Severity::error,
                host + " has no active port to measure. Check its cables, its driver and the subnet manager.", "host");
            added.host = host;
            added.is_known = has_item(bed_.hosts_with_named_faults, host);
        }
        std::set<std::string> lost;
        for (size_t port = 0; port < bed_.ports.size(); ++port) {
            const PortState& state = analysis_.ports[port];
            const std::string& host = bed_.ports[port].endpoint.host;
            if (state.lost) {
                verdict_.ports[port] = PortStatus::untested;
                if (!lost.insert(host).second) continue;
                Blame& added = add(
                    "host_lost", Severity::error,
                    host + " dropped out during the tests. Its partners were tested with others. Check that it is up.",
                    "host");
                added.host = host;
                added.is_known = true;
            } else if (state.unusable) {
                add_at(
                    port, PortStatus::untested,
                    {"test_failed", Severity::error, cat(name(port), " could not start its test: ", *state.unusable)},
                    "port");
            }
        }
    }

    void name_handshakes() {
        constexpr const char* kNoFault = " This says nothing about the InfiniBand link.";
        const bool none_answered = std::ranges::none_of(analysis_.ports, &PortState::answered);
        Strings silent;
        Strings tcp_ports;
        for (size_t port = 0; port < bed_.ports.size(); ++port) {
            const PortState& state = analysis_.ports[port];
            if (state.is_out()) continue;
            if (state.cannot_call()) {
                add_at(port, PortStatus::untested,
                       {"handshake_blocked", Severity::error,
                        cat(name(port),
                            " reaches no partner for perftest's handshake: ", state.unheard.back()->trial->error(),
                            ". Check its routes and its firewall's outgoing rules.", kNoFault)},
                       "host");
            }
            if (state.answered || state.unanswered.empty()) continue;
            const std::string& error = state.unanswered.back()->trial->error();
            if (none_answered) {
                verdict_.ports[port] = PortStatus::untested;
                silent.push_back(error);
                add_once(tcp_ports, cat(tcp_port(port)));
                continue;
            }
            add_at(port, PortStatus::untested,
                   {"handshake_blocked", Severity::error,
                    cat(name(port), " does not get perftest's handshake: its partners ", error, ". Open TCP port ",
                        tcp_port(port), " in its firewall, or give it another handshake address.", kNoFault)},
                   "host");
        }
        if (silent.empty()) return;
        add("handshake_blocked", Severity::error,
            cat("No host gets perftest's handshake: their partners ", some_of(silent, 2), ". Open TCP port ",
                join(tcp_ports), " in the hosts' firewalls, or give them other handshake addresses.", kNoFault),
            "host");
    }

    Strings scan_messages(Part part) const {
        Strings messages;
        for (const auto& finding : bed_.findings_on(part)) messages.push_back(finding.message);
        return messages;
    }

    bool has_other_findings(Part part) const {
        return !scan_messages(part).empty() ||
               (!bed_.is_cable(part) && !bed_.ports[port_of(part)].slot_findings.empty());
    }

    // Without a `reason`, all else on the readings' paths is cleared.
    void blame(Part part, const Readings& readings, const char* reason = nullptr) {
        const bool failed = all_failed(readings);
        const bool routes_known = std::ranges::all_of(readings, [](const Reading* one) { return one->path.known; });
        const Strings scanned = scan_messages(part);
        const std::string facts =
            cat(failed ? " fails its tests: " : " is slow: ", figures(readings), ". ",
                reason != nullptr     ? reason
                : bed_.is_cable(part) ? "Those ports and the other cables do well on other routes."
                : routes_known        ? "Its partners and the routes do well without it."
                                      : "Its partners do well without it; the routes are not known.",
                scanned.empty() ? "" : " The scan adds: " + join(scanned, " "));
        const auto finding = [&](const char* check, const std::string& message) {
            return Finding{failed ? "test_failed" : check, Severity::error, message};
        };
        if (bed_.is_cable(part)) {
            const Finding found = finding("slow_cable", cat("The cable ", bed_.link_name(part), facts,
                                                            scanned.empty() ? " Reseat or replace this cable." : ""));
            add(found.check, found.severity, found.message, "cable").ends = bed_.ends_of(part);
            return;
        }
        const size_t port = port_of(part);
        const Strings& slot = bed_.ports[port].slot_findings;
        if (!scanned.empty()) {
            add_at(port, PortStatus::slow, finding("slow_cable", cat("The cable of ", name(port), facts)), "cable");
        } else if (!slot.empty() && !failed) {
            add_at(port, PortStatus::slow,
                   finding("slow_slot", cat("The PCIe slot of ", name(port), facts, " The host checks add: ", slot[0])),
                   "slot");
        } else {
            const std::string link = bed_.link_name(part);
            add_at(port, PortStatus::slow,
                   finding("slow_port",
                           cat(name(port), facts,
                               " Check the host's load and its kernel's log; then reseat or replace the cable",
                               link.empty() ? "" : " " + link, ", and then the adapter.")),
                   "port");
        }
        verdict_.findings.back().ends = bed_.ends_of(part);
    }

    // A switch through which nothing went well, on too many of its links for them to be at fault, while other switches
    // did well.
    void name_switches() {
        std::set<uint32_t> sound;
        for (const Reading& reading : analysis_.readings) {
            if (reading.grade == Grade::good) sound.insert(reading.path.switches.begin(), reading.path.switches.end());
        }
        while (!sound.empty()) {
            std::map<uint32_t, Readings> through;
            for (const Reading* reading : unsolved_) {
                for (const uint32_t node : reading->path.switches) {
                    if (!sound.contains(node)) through[node].push_back(reading);
                }
            }
            if (through.empty()) return;
            const auto& [node, readings] =
                *std::ranges::max_element(through, {}, [](const auto& entry) { return entry.second.size(); });
            sound.insert(node);
            if (is_repeated(readings) && !can_explain(readings, kLikelyFaults)) blame_switch(node, readings);
        }
    }

    // Whether so many faults in ports and cables could explain all the readings, if `spared` is sound.
    bool can_explain(const Readings& readings, int faults, std::optional<Part> spared = {}) const {
        if (readings.empty()) return true;
        return faults > 0 && std::ranges::any_of(readings[0]->open, [&](Part suspect) {
                   Readings rest = readings;
                   std::erase_if(rest, [&](const Reading* one) {
                       return std::ranges::any_of(one->open,
                                                  [&](Part part) { return bed_.whole(part) == bed_.whole(suspect); });
                   });
                   return bed_.whole(suspect) != spared && can_explain(rest, faults - 1, spared);
               });
    }

    void blame_switch(uint32_t node, const Readings& readings) {
        add("slow_switch", Severity::error,
            cat("The switch ", bed_.label(node), " is slow: all ", readings.size(),
                " tests through it went badly, such as ", figures(readings),
                ". Other switches do well. Check its temperature, log and firmware."),
            "switch")
            .ends = {{node, 0}};
        solve(readings);
    }

    // The ports that these readings leave under suspicion are no longer good.
    void solve(const Readings& readings) {
        const std::set<const Reading*> solved(readings.begin(), readings.end());
        for (const Reading* reading : readings) {
            for (const Part part : reading->open) {
                if (!bed_.is_cable(part) && !is_named(port_of(part)))
                    verdict_.ports[port_of(part)] = PortStatus::unknown;
            }
        }
        std::erase_if(unsolved_, [&](const Reading* one) { return solved.contains(one); });
    }

    // Readings that have a suspect in common are one case.
    std::vector<Readings> cases() const {
        std::map<Part, Readings> by_suspect;
        for (const Reading* reading : unsolved_) {
            for (const Part part : reading->open) by_suspect[bed_.whole(part)].push_back(reading);
        }
        std::vector<Readings> all;
        std::set<const Reading*> seen;
        for (const Reading* first : unsolved_) {
            if (!seen.insert(first).second) continue;
            Readings& found = all.emplace_back(Readings{first});
            for (size_t next = 0; next < found.size(); ++next) {
                for (const Part part : found[next]->open) {
                    std::ranges::copy_if(std::exchange(by_suspect[bed_.whole(part)], {}), std::back_inserter(found),
                                         [&](const Reading* other) { return seen.insert(other).second; });
                }
            }
        }
        return all;
    }

    void name_the_unsolved() {
        std::set<std::string> hosts;
        for (const Reading* one : unsolved_) {
            for (const size_t port : {one->trial->sender, one->trial->receiver})
                hosts.insert(bed_.ports[port].endpoint.host);
        }
        if (!analysis_.any_good && hosts.size() > 2) {
            const bool failed = all_failed(unsolved_);
            add(failed ? "test_failed" : "slow_everywhere", Severity::error,
                cat(failed ? "Every test failed, such as " : "Every pair is slow, such as ", figures(unsolved_),
                    ". Look for what all hosts have in common: ",
                    failed ? "perftest's version, the memory lock limit, partitions."
                           : "BIOS and PCIe settings, the IOMMU, firmware, other load, or the tests' settings."));
            return solve(Readings(unsolved_));
        }
        const auto all = cases();
        for (const Readings& readings : all) name_case(readings);
        solve(Readings(unsolved_));
    }

    void name_case(const Readings& readings) {
        std::map<Part, size_t> counts;
        for (const Reading* reading : readings) {
            for (const Part part : reading->open) ++counts[bed_.whole(part)];
        }
        std::vector<Part> suspects;
        std::vector<Part> marked;
        std::vector<Part> common;
        for (const auto& [part, count] : counts) {
            suspects.push_back(part);
            if (count == readings.size()) common.push_back(part);
            if (count == readings.size() && has_other_findings(part)) marked.push_back(part);
        }
        if (marked.size() == 1 && is_repeated(readings))
            return blame(marked[0], readings, "No other suspect has a finding.");
        if (common.size() == 1 && is_repeated(readings) && !can_explain(readings, kLikelyFaults, common[0]))
            return blame(common[0], readings, "It is all that these tests have in common.");

        std::ranges::stable_sort(suspects, std::greater(), [&](Part part) { return counts[part]; });
        Strings names;
        for (const Part part : suspects) names.push_back(bed_.name_of(part));
        if (std::ranges::none_of(readings, &Reading::quiet)) {
            add("not_measured", Severity::warning,
                cat(figures(readings),
                    ". That was beside other pairs, so they may only have shared an uplink. Measure these by "
                    "themselves: ",
                    some_of(names, 6), "."));
            return;
        }
        const bool is_marginal = std::ranges::all_of(readings, [](auto* one) { return one->grade == Grade::marginal; });
        add(all_failed(readings) ? "test_failed" : "slow_unexplained",
            is_marginal && !is_repeated(readings) ? Severity::warning : Severity::error,
            cat(figures(readings),
                ". Cannot tell what is at fault, for lack of a retest that sets it apart. Suspects: ",
                some_of(names, 6), ". Measure each against a host that is known to be good."));
    }

    void name_unexplained_pairs() {
        size_t passed_over = analysis_.summary.unexplained;
        for (const auto& [pair, readings] : analysis_.unexplained_pairs) {
            const Reading& last = *readings.back();
            if (!is_repeated(readings) && (!last.quiet || last.grade == Grade::marginal)) {
                ++passed_over;
                continue;
            }
            add(all_failed(readings) ? "test_failed" : "slow_unexplained",
                is_repeated(readings) ? Severity::error : Severity::warning,
                cat(figures(readings), ". Cannot tell what is at fault: both ports do well with other partners",
                    last.path.known ? ", and so does each cable of the route. Look for other traffic, or a fault that "
                                      "comes and goes."
                                    : ", and the route is not known. Check the cables between their switches."));
        }
        if (passed_over > 0) {
            verdict_.skipped.push_back(cat("Retests of ", passed_over,
                                           " pairs that were behind, though their ports do well with other partners."));
        }
        // A test that hung and then passed is worth knowing of, unlike one that was slow and then was not.
        Readings passed_later;
        for (const Reading& one : analysis_.readings) {
            if (one.grade == Grade::failed && !one.explained && one.open.empty() &&
                !analysis_.unexplained_pairs.contains({one.trial->sender, one.trial->receiver})) {
                passed_later.push_back(&one);
            }
        }
        if (!passed_later.empty())
            add("test_failed", Severity::warning, figures(passed_later) + ". The retests passed.");
    }

    // These meet their own floor, so only the facts and the other hosts show that they are slow.
    void name_slots_and_rates() {
        std::set<size_t> named_slots;
        for (const auto& rail : bed_.rails) {
            double fastest_link = 0;
            double fastest = 0;
            for (const size_t port : rail) {
                fastest_link = std::max(fastest_link, bed_.ports[port].link_gbps().value_or(0));
                fastest = std::max(fastest, bed_.ports[port].ceiling);
            }
            for (const size_t port : rail) {
                const TestPort& facts = bed_.ports[port];
                const bool is_below_card =
                    facts.pcie.width < facts.pcie.max_width || facts.pcie.speed_gts < facts.pcie.max_speed_gts;
                if (is_named(port)) continue;
                if (!facts.rate) {
                    add_at(port, PortStatus::unknown,
                           {"not_measured", Severity::warning,
                            name(port) + " has no floor to be judged by, since its rate is unknown."},
                           "port");
                } else if (is_below_card && facts.ceiling < facts.link_gbps()) {
                    if (named_slots.insert(facts.slot).second) name_slot(port, fastest);
                    verdict_.ports[port] = PortStatus::slow;
                } else if (facts.link_gbps() < fastest_link) {
                    name_rate(port, fastest_link);
                }
            }
        }
    }

    void name_slot(size_t port, double fastest) {
        const TestPort& facts = bed_.ports[port];
        const double best = std::max(analysis_.parts[sending(port)].best, analysis_.parts[receiving(port)].best);
        const bool is_by_design = facts.ceiling >= fastest && facts.pcie.width == facts.pcie.max_width;
        // A warning of the host checks cannot stand in for an error.
        const bool is_known = is_by_design ? !facts.slot_findings.empty() : facts.slot_has_error;
        add_at(port, PortStatus::slow,
               {"slow_slot", is_by_design ? Severity::warning : Severity::error,
                cat("The PCIe slot of ", name(port), " holds it to ", fixed(best > 0 ? best : facts.ceiling, 1),
                    " of its link's ", fixed(facts.link_gbps().value_or(0), 0), " Gb/s: it runs ",
                    pcie_link(facts.pcie.width, facts.pcie.speed_gts), ", and the card can do ",
                    pcie_link(facts.pcie.max_width, facts.pcie.max_speed_gts),
                    ". Reseat the card, check the BIOS, or move it to a better slot.")},
               "slot")
            .is_known = is_known;
    }

    void name_rate(size_t port, double fastest_link) {
        const TestPort& facts = bed_.ports[port];
        const auto scanned = bed_.findings_on(sending(port));
        const auto degraded = std::ranges::find(scanned, "link_degraded", &fabric::SavedFinding::check);
        const bool is_fault = degraded != scanned.end() && degraded->is_error && !degraded->acknowledged;
        Blame& added = add_at(
            port, is_fault ? PortStatus::slow : PortStatus::good,
            {"link_rate", is_fault ? Severity::error : Severity::warning,
             cat(name(port), " links at ", fixed(facts.link_gbps().value_or(0), 0), " Gb/s, where other hosts reach ",
                 fixed(fastest_link, 0),
                 is_fault ? ". Reseat or replace its cable." : ". Unless it is a slower card, check its cable.")},
            "cable");
        added.ends = bed_.ends_of(sending(port));
        added.is_known = facts.rate_is_named || degraded != scanned.end();
    }

    std::string latencies(const Readings& readings) const {
        Strings texts;
        for (const Reading* one : readings) {
            add_once(texts,
                     cat(pair_name(*one), " at ", fixed(one->trial->latency_us.value_or(0), 2), " µs",
                         one->trial->p99_us ? cat(" (99th percentile ", fixed(one->trial->p99_us.value_or(0), 2), ")")
                                            : ""));
        }
        const Limits& limits = analysis_.limits;
        return cat(some_of(texts, 3), ". The limits are ", fixed(limits.latency_warning_us, 2), " µs, ",
                   fixed(limits.latency_p99_us, 2), " for the 99th percentile, and ",
                   fixed(limits.latency_peer_factor, 1), " times the best such pair.");
    }

    void name_latency() {
        const auto severity = [](LatencyGrade latency_grade) {
            return latency_grade == LatencyGrade::error ? Severity::error : Severity::warning;
        };
        const auto is_culprit = [&](size_t port) { return analysis_.ports[port].high_latency.size() >= 2; };
        for (size_t port = 0; port < bed_.ports.size(); ++port) {
            const PortState& state = analysis_.ports[port];
            if (!is_culprit(port) || is_named(port)) continue;
            add_at(port, PortStatus::slow,
                   {"latency", severity(state.latency_grade),
                    cat(name(port), " has a high latency: ", latencies(state.high_latency),
                        " Its partners do better without it. Check the host's load and power saving.")},
                   "port");
        }
        // One high percentile is chance where both ports do better at other times. A high typical latency is not.
        Readings late;
        LatencyGrade worst = LatencyGrade::warning;
        for (const Reading& one : analysis_.readings) {
            const Trial& trial = *one.trial;
            if (one.latency_grade == LatencyGrade::none || is_culprit(trial.sender) || is_culprit(trial.receiver))
                continue;
            const LatencyGrade lasting =
                std::max(analysis_.ports[trial.sender].latency_grade, analysis_.ports[trial.receiver].latency_grade);
            if (lasting == LatencyGrade::none && trial.latency_us <= analysis_.limits.latency_warning_us) continue;
            late.push_back(&one);
            worst = std::max(worst, lasting);
        }
        if (late.empty()) return;
        std::ranges::stable_sort(late, std::greater(), [](const Reading* one) { return one->trial->latency_us; });
        add("latency", severity(worst),
            cat("Latency is high in ", analysis_.summary.trials > 0 ? "at least " : "", late.size(), " of ",
                analysis_.trial_count(), " tests: ", latencies(late),
                " No single port is to blame. Each switch on a route adds to it, and so does the hosts' power "
                "saving."));
    }

    void name_the_unmeasured() {
        const bool any_tried =
            std::ranges::any_of(analysis_.readings, [](auto& one) { return one.grade != Grade::none; });
        for (size_t port = 0; port < bed_.ports.size(); ++port) {
            const bool sends = analysis_.parts[sending(port)].proven;
            const bool receives = analysis_.parts[receiving(port)].proven;
            if (is_named(port) || (sends && receives)) continue;
            verdict_.ports[port] = PortStatus::untested;
            if (!any_tried) continue;
            const bool is_alone = bed_.rails[bed_.ports[port].rail].size() == 1;
            const bool has_traffic = analysis_.parts[sending(port)].best + analysis_.parts[receiving(port)].best > 0;
            add_at(
                port, PortStatus::untested,
                {"not_measured", is_alone || has_traffic ? Severity::warning : Severity::error,
                 cat(name(port), " was not measured", has_traffic ? " at its full rate in both directions" : "", ": ",
                     is_alone ? "no other host has a port on its rail." : "no sound partner was left for it.")},
                "unknown");
        }
        if (!any_tried) {
            add("not_measured", Severity::error,
                "Nothing was measured. That takes two hosts that reach each other, with an active port each.");
        }
        note_coverage();
    }

    void note_coverage() {
        const size_t unknown = analysis_.summary.unknown_routes +
                               std::ranges::count_if(analysis_.readings, [](auto& one) { return !one.path.known; });
        if (unknown > 0) {
            verdict_.skipped.push_back(cat("Blame for cables and switches in ", unknown, " of ",
                                           analysis_.trial_count(), " tests: no scan told their routes."));
        }
        std::set<Part> cables;
        std::set<Part> loaded;
        for (Part part = 2 * bed_.ports.size(); part < bed_.part_count(); ++part) {
            cables.insert(bed_.whole(part));
            if (analysis_.parts[part].best > 0) loaded.insert(bed_.whole(part));
        }
        if (loaded.size() < cables.size()) {
            verdict_.skipped.push_back(cat("Bandwidth of ", cables.size() - loaded.size(), " of the ", cables.size(),
                                           " cables between switches: no pair's route used them."));
        }
    }

    const Analysis& analysis_;
    const Testbed& bed_;
    long first_tcp_port_;
    Readings unsolved_;
    Verdict verdict_;
};

}  // namespace

Verdict judge(const Analysis& analysis, long first_tcp_port) { return Judge(analysis, first_tcp_port).judge(); }

}  // namespace ibkit::performance
