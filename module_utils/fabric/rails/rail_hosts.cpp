#include "fabric/rails/rail_hosts.h"

#include "results/finding.h"

namespace ibkit::fabric {
namespace {

constexpr size_t kMostPortsOfHost = 32;
constexpr size_t kFewestOfFamily = 3;

HostPort name_of_port(PortRef ref, const Port& port, const Names& names, const KnownHosts& known) {
    if (port.guid) {
        if (const auto [host, own] = known.owner_of(*port.guid); host != nullptr)
            return {host->name, own->device, own->number};
    }
    const KnownHost* host = known.find(names.host(ref.node));
    return {host != nullptr ? host->name : names.host(ref.node), names.device(ref.node), ref.port};
}

std::string without_digits(std::string name) {
    std::erase_if(name, [](char letter) { return letter >= '0' && letter <= '9'; });
    return name;
}

bool is_one_machine(const std::vector<RailPort>& sorted) {
    const auto are_namesakes = [](const RailPort& one, const RailPort& other) { return one.device == other.device; };
    return sorted.size() <= kMostPortsOfHost && std::ranges::adjacent_find(sorted, are_namesakes) == sorted.end();
}

}  // namespace

std::vector<RailHost> find_rail_hosts(const Topology& topology, const Names& names, const KnownHosts& known) {
    std::map<std::string, std::vector<RailPort>> by_host;
    for_each_port(topology, [&](PortRef ref, const Port& port) {
        const Node& node = topology.node(ref);
        if (!is_host(node) || !port.peer || !topology.node(*port.peer).is_switch()) return;
        const HostPort at = name_of_port(ref, port, names, known);
        if (at.host.empty() || at.device.empty()) return;
        const std::string device = at.port > 1 ? cat(at.device, " port ", at.port) : at.device;
        by_host[at.host].push_back({device, node.device_id.value_or(0), ref, *port.peer});
    });

    std::vector<RailHost> hosts;
    std::map<std::string, size_t> families;
    for (auto& [name, ports] : by_host) {
        std::ranges::sort(ports, {}, &RailPort::device);
        if (ports.size() < 2 || !is_one_machine(ports)) continue;
        hosts.push_back({name, without_digits(short_name(name)), std::move(ports)});
        ++families[hosts.back().family];
    }
    for (RailHost& host : hosts) {
        if (families[host.family] < kFewestOfFamily) host.family.clear();
    }
    return hosts;
}

}  // namespace ibkit::fabric
