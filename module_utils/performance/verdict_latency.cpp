#include "performance/evidence.h"
#include "performance/verdict.h"

namespace ibkit::performance {
namespace {
constexpr size_t kMostLateHosts = 8;  // more have a cause in common

std::string latencies(const Verdict& verdict, const Readings& readings) {
    Strings texts;
    for (const Reading* one : readings) {
        const auto& p99 = one->trial->p99_us;
        texts.push_back(cat(verdict.pair_name(*one), " at ", fixed(one->trial->latency_us.value_or(0), 2), " µs",
                            p99 ? cat(" (99th percentile ", fixed(*p99, 2), ")") : ""));
    }
    const Limits& limits = verdict.analysis.limits;
    return cat(some_of(texts, 3), ". Over one switch the limits are ", fixed(limits.latency_warning_us, 2), " µs, and ",
               fixed(limits.latency_p99_us, 2), " for the 99th percentile. Each further switch adds ",
               fixed(kLatencyOfASwitchUs, 2), ", and no pair may take ", fixed(limits.latency_peer_factor, 1),
               " times as long as the best like it.");
}

Severity severity_of(const Readings& readings, size_t tests) {
    const size_t errors = std::ranges::count(readings, LatencyGrade::error, &Reading::latency_grade);
    return 2 * errors > tests ? Severity::error : Severity::warning;
}

// One finding for the ports of a host, or of many hosts.
void name_late_ports(Verdict& verdict, const Ports& ports) {
    Readings readings;
    for (const size_t port : ports) {
        verdict.mark(port, PortStatus::slow);
        std::ranges::copy(verdict.analysis.ports[port].high_latency, std::back_inserter(readings));
    }
    const bool is_one = ports.size() == 1;
    Finding finding{
        "latency", severity_of(readings, readings.size()),
        cat(verdict.names(ports), is_one ? " has" : " have", " a high latency: ", latencies(verdict, readings),
            " The partners do better with others. Check the host's load and power saving.")};
    if (is_one) return (void)verdict.add_at(ports[0], PortStatus::slow, finding, "port");
    const TestPort& first = verdict.bed.ports[ports[0]];
    if (first.host == verdict.bed.ports[ports.back()].host) finding.location.host = first.endpoint.host;
    verdict.add(finding, "host");
}

}  // namespace

void name_latency(Verdict& verdict) {
    const Analysis& analysis = verdict.analysis;
    std::vector<bool> is_culprit(verdict.ports.size());
    std::map<size_t, Ports> by_host;
    Ports all;
    // A leaf on which all ports are late may be the cause itself.
    std::map<std::optional<Part>, std::pair<size_t, size_t>> by_leaf;
    for (size_t port = 0; port < is_culprit.size(); ++port) {
        auto& [late, count] = by_leaf[verdict.bed.ports[port].leaf];
        late += analysis.ports[port].late.empty() ? 0 : 1;
        ++count;
    }
    for (size_t port = 0; port < is_culprit.size(); ++port) {
        const PortState& state = analysis.ports[port];
        const auto [late, count] = by_leaf[verdict.bed.ports[port].leaf];
        const bool may_be_leaf = late == count && count > kTestsToBlame && by_leaf.size() > 1;
        is_culprit[port] =
            state.is_late() && !may_be_leaf && !can_explain(verdict.bed, state.high_latency, 1, sending(port));
        if (!is_culprit[port] || verdict.is_named(port)) continue;
        by_host[verdict.bed.ports[port].host].push_back(port);
        all.push_back(port);
    }
    if (by_host.size() > kMostLateHosts) by_host = {{0, all}};
    for (const auto& [host, ports] : by_host) name_late_ports(verdict, ports);

    // One high percentile is chance where both ports do better afterwards. A high typical latency is not.
    Readings late;
    size_t tests = 0;
    for (const Reading& one : analysis.readings) {
        const Trial& trial = *one.trial;
        if (!one.latency_counts() || is_culprit[trial.sender] || is_culprit[trial.receiver]) continue;
        ++tests;
        const auto lasts_at = [&](size_t port) {
            return analysis.ports[port].late.size() > 1 && analysis.ports[port].late[0] <= &one;
        };
        const bool is_typical =
            trial.latency_us > analysis.limits.latency_warning_us + latency_of_further_switches(one.path);
        if (one.latency_grade != LatencyGrade::none &&
            (is_typical || lasts_at(trial.sender) || lasts_at(trial.receiver)))
            late.push_back(&one);
    }
    if (late.empty()) return;
    std::ranges::stable_sort(late, std::greater(), &Reading::lateness);
    Severity severity = severity_of(late, tests);
    for (size_t port = 0; port < is_culprit.size(); ++port) {
        const PortState& state = analysis.ports[port];
        const auto is_inexcusable = [&](const Reading* one) {
            return one->latency_grade == LatencyGrade::error && !is_culprit[one->partner_of(port)];
        };
        if (is_culprit[port] || state.least_lateness <= 1 || std::ranges::count_if(state.late, is_inexcusable) < 2)
            continue;
        severity = Severity::error;
        verdict.mark(port, PortStatus::unknown);
    }
    verdict.add({"latency", severity,
                 cat("Latency is high in ", analysis.summary.trials > 0 ? "at least " : "", late.size(), " of ",
                     analysis.trial_count(), " tests: ", latencies(verdict, late),
                     " No single port is to blame. Check the hosts' power saving, and their switches.")});
}

}  // namespace ibkit::performance
