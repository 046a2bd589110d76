// What could not be measured.
#include <set>

#include "performance/verdict.h"

namespace ibkit::performance {
namespace {
constexpr size_t kMostSingleGaps = 8;  // more ports with one reason are one finding

Blame& add_for_host(Verdict& verdict, const char* check, const std::string& host, const char* message) {
    return verdict.add({check, Severity::error, host + message, {{host}}}, "host");
}

void name_handshakes(Verdict& verdict, long first_tcp_port) {
    constexpr const char* kNoFault = " This says nothing about the InfiniBand link.";
    const bool none_answered = std::ranges::none_of(verdict.analysis.ports, &PortState::answered);
    Strings silent;
    Strings tcp_ports;
    for (size_t port = 0; port < verdict.ports.size(); ++port) {
        const PortState& state = verdict.analysis.ports[port];
        const auto add = [&](const std::string& message) {
            verdict.add_at(port, PortStatus::untested,
                           {"handshake_blocked", Severity::error, cat(verdict.name(port), message, kNoFault)}, "host");
        };
        if (state.is_out()) continue;
        if (state.cannot_call()) {
            add(cat(" reaches no partner for perftest's handshake: ", state.unheard.back()->trial->error(),
                    ". Check its routes and its firewall's outgoing rules."));
        }
        if (state.answered || state.unanswered.empty()) continue;
        const std::string& error = state.unanswered.back()->trial->error();
        const long tcp_port = first_tcp_port + static_cast<long>(verdict.bed.ports[port].place);
        if (none_answered) {
            verdict.ports[port] = PortStatus::untested;
            silent.push_back(error);
            add_once(tcp_ports, cat(tcp_port));
            continue;
        }
        add(cat(" does not get perftest's handshake: its partners ", error, ". Open TCP port ", tcp_port,
                " in its firewall, or give it another handshake address."));
    }
    if (silent.empty()) return;
    verdict.add({"handshake_blocked", Severity::error,
                 cat("No host gets perftest's handshake: their partners ", some_of(silent, 2), ". Open TCP port ",
                     join(tcp_ports), " in the hosts' firewalls, or give them other handshake addresses.", kNoFault)},
                "host");
}

void name_unproven_ports(Verdict& verdict) {
    const Analysis& analysis = verdict.analysis;
    const bool any_tried = std::ranges::any_of(analysis.readings, [](auto& one) { return one.grade != Grade::none; });
    std::map<std::pair<bool, bool>, Ports> by_reason;
    for (size_t port = 0; port < verdict.ports.size(); ++port) {
        const PartState& sends = analysis.parts[sending(port)];
        const PartState& receives = analysis.parts[receiving(port)];
        if (verdict.is_named(port) || (sends.proven && receives.proven)) continue;
        verdict.ports[port] = PortStatus::untested;
        const bool is_alone = std::ranges::none_of(verdict.bed.fabrics[verdict.bed.ports[port].fabric],
                                                   [&](size_t other) { return verdict.bed.may_pair(port, other); });
        if (any_tried) by_reason[{is_alone, sends.best + receives.best > 0}].push_back(port);
    }
    for (const auto& [reason, ports] : by_reason) {
        const auto [is_alone, has_traffic] = reason;
        const Severity severity = is_alone || has_traffic ? Severity::warning : Severity::error;
        const std::string rest =
            cat(" not measured", has_traffic ? " at the full rate in both directions" : "", ": ",
                is_alone ? "no other host is known to be on that fabric." : "no sound partner was left.");
        if (ports.size() > kMostSingleGaps) {
            verdict.add({"not_measured", severity, cat(verdict.names(ports), " were", rest)});
            continue;
        }
        for (const size_t port : ports)
            verdict.add_at(port, PortStatus::untested,
                           {"not_measured", severity, cat(verdict.name(port), " was", rest)}, "unknown");
    }
    if (!any_tried) {
        verdict.add({"not_measured", Severity::error,
                     "Nothing was measured. That takes two hosts that reach each other, with an active port each."});
    }
}

void name_unloaded_cables(Verdict& verdict, const Network& network) {
    const Analysis& analysis = verdict.analysis;
    bool is_tested = false;
    bool is_crossed = false;
    std::set<Part> loaded;
    for (const Reading& one : analysis.readings) {
        if (one.grade == Grade::none || !one.path.known || verdict.bed.network_of(one.path.parts[0]) != &network)
            continue;
        is_tested = true;
        is_crossed |= one.path.crosses();
        for (const Part cable : one.path.cables) loaded.insert(verdict.bed.whole(cable));
    }
    Strings switches;
    size_t cables = 0;
    for (Part part = network.first_part(); part < network.end_part(); ++part) {
        if (verdict.bed.kind(part) == PartKind::switch_node) switches.push_back(verdict.bed.label(part));
        if (verdict.bed.kind(part) == PartKind::cable && verdict.bed.whole(part) == part) ++cables;
    }
    if (cables == 0 || !is_tested) return;
    const std::string all =
        cat(counted(cables, "cable"), " between switches",
            verdict.bed.networks.size() > 1 ? " on the fabric of " + std::ranges::min(switches) : "");
    if (!is_crossed) {
        verdict.add({"not_measured", Severity::warning,
                     cat("No test loaded any of the ", all, ". Measure hosts of more than one leaf switch together.")});
    } else if (network.routing == Routing::adaptive) {
        verdict.skipped.push_back(
            cat("Bandwidth of each of the ", all, ": routing is adaptive, so no test tells which it used."));
    } else if (loaded.size() < cables) {
        verdict.skipped.push_back(
            cat("Bandwidth of ", cables - loaded.size(), " of the ", all, ": no pair's route is known to use them."));
    }
    if (network.routing == Routing::unknown && !loaded.empty()) {
        add_once(verdict.skipped,
                 "That the tests followed the forwarding tables, and so loaded each cable between switches (the "
                 "routing engine is not known). Set `infiniband_other_routing_engine`.");
    }
}

}  // namespace

void name_absent_ports(Verdict& verdict, long first_tcp_port) {
    const Testbed& bed = verdict.bed;
    for (const auto& host : bed.hosts_without_ports) {
        add_for_host(verdict, "no_active_port", host,
                     " has no active port to measure. Check its cables, its driver and the subnet manager.")
            .is_known = has_item(bed.hosts_with_named_faults, host);
    }
    for (const Ports& own : bed.hosts) {
        if (verdict.analysis.ports[own[0]].lost) {
            add_for_host(verdict, "host_lost", bed.ports[own[0]].endpoint.host,
                         " dropped out during the tests. Its partners were tested with others. Check that it is up.")
                .is_known = true;
        }
        for (const size_t port : own) {
            const PortState& state = verdict.analysis.ports[port];
            if (state.is_out()) verdict.mark(port, PortStatus::untested);
            if (state.lost || !state.unusable) continue;
            verdict.add_at(port, PortStatus::untested,
                           {"test_failed", Severity::error,
                            cat(verdict.name(port), " could not start its test: ", *state.unusable)},
                           "port");
        }
    }
    name_handshakes(verdict, first_tcp_port);
}

void name_the_unmeasured(Verdict& verdict) {
    const Analysis& analysis = verdict.analysis;
    name_unproven_ports(verdict);
    const size_t unknown = analysis.summary.unknown_routes +
                           std::ranges::count_if(analysis.readings, [](auto& one) { return !one.path.known; });
    if (unknown > 0) {
        verdict.skipped.push_back(cat("Blame for cables and switches in ", unknown, " of ", analysis.trial_count(),
                                      " tests: no scan told their routes."));
    }
    for (const auto& network : verdict.bed.networks) name_unloaded_cables(verdict, *network);
}

}  // namespace ibkit::performance
