#pragma once

#include "performance/analysis.h"
#include "results/finding.h"

namespace ibkit::performance {

struct Blame : Finding {
    std::string culprit = "unknown";  // or port, slot, cable, switch, host
    std::string host = {};
    std::optional<size_t> port = {};
    std::vector<fabric::PortRef> ends = {};  // port 0 is a whole switch
    bool is_known = false;                   // the host checks, the scan or the host's own failure tell it too
};

enum class PortStatus { good, slow, untested, unknown };

struct Verdict {
    std::vector<Blame> findings;  // the worst first
    std::vector<PortStatus> ports;
    Strings skipped;
};

// Whatever was not measured is never a pass. `first_tcp_port` is for messages.
Verdict judge(const Analysis& analysis, long first_tcp_port);

}  // namespace ibkit::performance
