#pragma once

#include "performance/analysis.h"
#include "results/finding.h"

namespace ibkit::performance {

struct Blame : Finding {
    std::string culprit = "unknown";  // or port, slot, cable, switch, host
    bool is_known = false;            // the host checks, the scan or the host's own failure tell it too
};

enum class PortStatus { good, slow, untested, unknown };

// The findings as they are gathered, and the words that they have in common.
struct Verdict {
    explicit Verdict(const Analysis& judged)
        : analysis(judged), bed(judged.testbed), ports(bed.ports.size(), PortStatus::good) {}

    const Analysis& analysis;
    const Testbed& bed;
    std::vector<Blame> findings;  // in the end, the worst first
    std::vector<PortStatus> ports;
    Strings skipped;

    bool is_named(size_t port) const { return ports[port] != PortStatus::good; }
    // The first status holds.
    void mark(size_t port, PortStatus status);
    Blame& add(Finding finding, std::string culprit = "unknown");
    Blame& add_at(size_t port, PortStatus status, Finding finding, std::string culprit);

    std::string name(size_t port) const { return bed.ports[port].endpoint.text(); }
    std::string names(const Ports& some) const;
    std::string pair_name(const Reading& one) const;
    // "a -> b at 48.0 Gb/s, ..., where at least 170.0 is due"
    std::string figures(const Readings& readings) const;
};

// Whatever was not measured is never a pass. `first_tcp_port` is for messages.
Verdict judge(const Analysis& analysis, long first_tcp_port);

// The parts of that, in their order.
void name_absent_ports(Verdict& verdict, long first_tcp_port);
void name_slow_parts(Verdict& verdict);
void name_hardware_limits(Verdict& verdict);
void name_latency(Verdict& verdict);
void name_the_unmeasured(Verdict& verdict);
// In place of the last, where hosts are measured against references.
void judge_by_references(Verdict& verdict);

}  // namespace ibkit::performance
