#pragma once

#include "fabric/checks/assessment.h"
#include "fabric/checks/baseline.h"
#include "fabric/history/history.h"

namespace ibkit::fabric {

struct CounterLimit {
    Counter counter;
    std::optional<uint64_t> growth;
    std::optional<uint64_t> per_seconds;
    Severity severity = Severity::error;  // of more growth
    std::optional<uint64_t> total;        // more is a warning
    bool allows_restarts = false;         // of hosts, and plugging, since an earlier scan
    bool is_of_flaps = false;             // more growth is link_flapping
    bool by_link_rate = false;            // far less growth is a marginal link, by the bits that the link carries
};
using CounterLimits = std::vector<CounterLimit>;

// What the history knows of a link that an earlier scan saw.
struct LinkPast {
    const LinkHistory* history = nullptr;
    bool is_of_host = false;
    std::string flaps;                 // the recent ones in words, if there are any
    std::optional<Severity> flapping;  // if they are too many
};
using LinkPasts = std::map<PortRef, LinkPast>;  // by Cable::one

// The defaults, with those of the counters that `own` names replaced.
CounterLimits limits_with(const CounterLimits& own);

// `since` may be null. After compare_cabling, if that runs.
void check_counters(Assessment& assessment, const CounterLimits& limits, const Baseline* since,
                    const LinkPasts& pasts = {});

// port_xmit_wait does not count: it shows congestion, and grows on any busy port.
std::vector<PortRef> ports_with_errors(const Topology& topology);

// "90 s", "24 h"
std::string duration_text(double seconds);

}  // namespace ibkit::fabric
