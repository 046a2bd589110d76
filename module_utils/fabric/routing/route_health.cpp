#include "fabric/routing/route_health.h"

#include "fabric/untrusted_text.h"
#include "system/error.h"

namespace ibkit::fabric {

PortRef find_route_end(const NamedFabric& fabric, const std::string& option, const std::string& name) {
    const Topology& topology = fabric.topology;
    const Strings wanted = Names::keys_of(name);
    std::vector<PortRef> ports;
    for (uint32_t node = 0; node < topology.nodes.size(); ++node) {
        const Strings keys = fabric.names.keys(node);
        if (std::ranges::find_first_of(keys, wanted) == keys.end()) continue;
        for (const Port& port : topology.nodes[node].ports) {
            if (topology.nodes[node].is_switch() ? port.number == 0 : port.peer.has_value())
                ports.push_back({node, port.number});
        }
    }
    if (ports.empty()) {
        throw Error(option, " is ", excerpt(name), ", but no node on the fabric has that name or GUID. Use the name ",
                    "from its node description, and check that its link is up.");
    }
    const auto guid = parse_guid(name);
    return std::ranges::min(ports, {}, [&](PortRef ref) {
        const Port& port = topology.port(ref);
        const std::string end = fabric.names.end(ref);
        return std::tuple(guid && port.guid != guid, port.state != PortState::active, end.size(), end);
    });
}

void check_route(Assessment& assessment, const Route& route, PortRef from, PortRef to) {
    if (!route.broken) return;
    const PortRef last = route.exits.empty() ? from : route.exits.back();
    assessment.add(
        "route_broken", Severity::error,
        cat("The route from ", assessment.names.end(from), " to ", assessment.names.end(to), " ends at ",
            assessment.link_at(last), ": ", printable(*route.broken), route.broken->ends_with('.') ? "" : ".",
            " Have the subnet manager sweep again (SIGHUP), and see its log."),
        {assessment.cable_at(last)});
}

std::vector<Hop> describe_hops(const Assessment& assessment, const Route& route) {
    constexpr size_t kMostFindings = 5;
    const Strings about_nodes = words(
        "firmware_mixed nodes_unnamed duplicate_description manager_missing manager_unexpected master_unexpected");
    const Topology& topology = assessment.topology;
    std::vector<Hop> hops;
    for (const PortRef exit : route.exits) {
        const Port* port = topology.node(exit).find_port(exit.port);
        if (exit.port == 0 || port == nullptr) continue;
        const auto peer = port->peer;
        Hop hop{cat(assessment.names.end(exit), " -> ", peer ? assessment.names.end(*peer) : "nothing"),
                Rate::of(*port),
                peer && port->counters && topology.port(*peer).counters ? "ok" : "not checked",
                {}};
        // The faults are in order, the worst first. An acknowledged one still slows the route.
        for (const Fault& fault : assessment.faults) {
            const auto ports = assessment.ports_of(fault);
            if (has_item(about_nodes, fault.finding.check) ||
                std::ranges::none_of(ports, [&](PortRef end) { return end == exit || end == peer; }))
                continue;
            if (hop.findings.empty()) hop.health = name_of(fault.finding.severity);
            if (hop.findings.size() < kMostFindings) hop.findings.push_back(fault.finding.message);
        }
        hops.push_back(std::move(hop));
    }
    return hops;
}

}  // namespace ibkit::fabric
