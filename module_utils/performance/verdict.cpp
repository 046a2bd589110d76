#include "performance/verdict.h"

namespace ibkit::performance {

void Verdict::mark(size_t port, PortStatus status) {
    if (!is_named(port)) ports[port] = status;
}

Blame& Verdict::add(Finding finding, std::string culprit) {
    return findings.emplace_back(Blame{std::move(finding), std::move(culprit)});
}

Blame& Verdict::add_at(size_t port, PortStatus status, Finding finding, std::string culprit) {
    mark(port, status);
    const perftest::Endpoint& endpoint = bed.ports[port].endpoint;
    finding.location = {{endpoint.host, endpoint.device, endpoint.port}};
    return add(std::move(finding), std::move(culprit));
}

std::string Verdict::names(const Ports& some) const {
    Strings all;
    for (const size_t port : some) all.push_back(name(port));
    return some_of(all, 6);
}

std::string Verdict::pair_name(const Reading& one) const {
    return cat(name(one.trial->sender), " -> ", name(one.trial->receiver));
}

std::string Verdict::figures(const Readings& readings) const {
    Strings texts;
    for (const Reading* one : readings) {
        texts.push_back(pair_name(*one) +
                        (one->grade == Grade::failed ? " failed" : cat(" at ", fixed(one->gbps(), 1), " Gb/s")));
        if (texts.size() <= 3 && std::ranges::count(texts, texts.back()) > 1) texts.pop_back();
    }
    const Reading& shown = *readings[0];
    if (shown.grade == Grade::failed)
        return cat(some_of(texts, 3), ": ", shown.trial->error().empty() ? "no result" : shown.trial->error());
    return cat(some_of(texts, 3), ", where at least ", fixed(std::max(shown.limit, shown.floor), 1), " is due");
}

Verdict judge(const Analysis& analysis, long first_tcp_port) {
    Verdict verdict(analysis);
    name_absent_ports(verdict, first_tcp_port);
    name_slow_parts(verdict);
    name_hardware_limits(verdict);
    name_latency(verdict);
    verdict.bed.has_references() ? judge_by_references(verdict) : name_the_unmeasured(verdict);
    std::ranges::stable_sort(verdict.findings, {}, &Blame::severity);
    return verdict;
}

}  // namespace ibkit::performance
