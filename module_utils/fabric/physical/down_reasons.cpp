#include "fabric/physical/down_reasons.h"

namespace ibkit::fabric {
namespace {

// As many as a message has room for.
std::vector<PortRef> downed_ports(const Assessment& out, const Fault& fault) {
    constexpr size_t kMost = 2;
    static const Strings of_missing = words("link_missing node_missing uplinks_uneven");
    static const Strings of_unsteady = words("link_flapping counter_growth counter_total counter_saturated");
    const bool is_missing = has_item(of_missing, fault.finding.check);
    if (!is_missing && !has_item(of_unsteady, fault.finding.check)) return {};
    std::vector<PortRef> ports;
    for (const PortRef ref : out.ports_of(fault)) {
        const Port* port = out.topology.node(ref).find_port(ref.port);
        if (port == nullptr || ports.size() == kMost) continue;
        const bool went_down = port->counters_or_zero().values[static_cast<size_t>(Counter::link_downed)] > 0;
        if (!has_link(*port) || (went_down && !is_missing)) ports.push_back(ref);
    }
    return ports;
}

}  // namespace

void add_down_reasons(Assessment& out, PhysicalReader& reader) {
    std::map<PortRef, PhysicalReader::DownReasons> reasons;
    for (const Fault& fault : out.faults) {
        for (const PortRef port : downed_ports(out, fault)) reasons[port];
    }
    reader.read_down_reasons(out.topology, reasons);
    for (Fault& fault : out.faults) {
        for (const PortRef port : downed_ports(out, fault)) {
            const auto& [now, last] = reasons[port];
            Strings said;
            if (!now.empty()) said.push_back(cat("is down: ", now));
            if (!last.empty()) said.push_back(cat("last went down: ", last));
            if (!said.empty())
                fault.finding.message += cat(" Why ", out.names.end(port), " ", join(said, ". Why it "), ".");
        }
    }
}

}  // namespace ibkit::fabric
