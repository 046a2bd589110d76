#include "performance/testbed.h"

#include <cmath>
#include <numeric>
#include <set>

#include "ansible/json.h"

namespace ibkit::performance {
namespace {

// The number of `key`, counted in the order in which keys come.
template <typename Key>
size_t number_of(std::map<Key, size_t>& numbers, const std::type_identity_t<Key>& key) {
    return numbers.emplace(key, numbers.size()).first->second;
}

void add_to(std::vector<Ports>& groups, size_t group, size_t port) {
    groups.resize(std::max(groups.size(), group + 1));
    groups[group].push_back(port);
}

}  // namespace

Testbed::Testbed(const HostList& host_list, Networks scanned) : networks(std::move(scanned)) {
    std::set<std::string> seen;
    std::map<std::tuple<double, double, std::string>, size_t> kinds;
    for (const auto& host : host_list) {
        if (!seen.insert(host.name).second) throw Error("hosts has ", host.name, " twice. Name each host once.");
        HostPorts own = read_host_ports(host);
        if (host.reference) reference_hosts.push_back(host.name);
        if (own.active.empty()) {
            hosts_without_ports.push_back(host.name);
            const bool is_named = std::ranges::any_of(host.findings, [](const Json& one) {
                return one.value("check", "") == "port_state" && one.value("severity", "") == "error";
            });
            if (is_named) hosts_with_named_faults.push_back(host.name);
            continue;
        }
        for (TestPort& port : own.active) {
            port.host = inactive_.size();
            port.hardware = number_of(kinds, {port.link_gbps().value_or(0), port.ceiling, port.model});
            add_to(hosts, port.host, ports.size());
            if (port.is_reference) references.push_back(ports.size());
            ports.push_back(std::move(port));
        }
        inactive_.push_back(std::move(own.inactive));
    }
    hardware_kinds = kinds.size();
    place_on_networks();
    assign_fabrics();
    assign_rails();
    find_shared_feeds();
}

void Testbed::place_on_networks() {
    Part first = 2 * ports.size();
    for (size_t index = 0; index < networks.size(); ++index) {
        Network& network = *networks[index];
        std::vector<fabric::PortRef> measured;
        for (TestPort& port : ports) {
            const auto found = port.guid && !port.network ? network.find(*port.guid) : std::nullopt;
            if (!found) continue;
            port.network = index;
            port.on_network = measured.emplace_back(*found);
        }
        network.number_parts(first, measured);
        first = network.end_part();
    }
    for (TestPort& port : ports) {
        if (port.network) port.leaf = networks[*port.network]->leaf_of(port.on_network);
    }
}

// Ports that no scan found are taken to be on one fabric, unless their facts tell them apart.
void Testbed::assign_fabrics() {
    std::map<std::string, size_t> numbers;
    std::map<std::string, std::set<size_t>> by_subnet;
    for (TestPort& port : ports) {
        if (!port.network) continue;
        port.fabric = number_of(numbers, cat(*port.network, ".", networks[*port.network]->island_of(port.on_network)));
        by_subnet[port.subnet].insert(port.fabric);
    }
    // No scan sees a VF, or the second half of a Socket Direct card.
    const auto fabric_of = [&](const TestPort& port) {
        for (const size_t other : hosts[port.host]) {
            if (ports[other].network && ports[other].subnet == port.subnet && !port.physical_port.empty() &&
                ports[other].physical_port == port.physical_port)
                return ports[other].fabric;
        }
        const auto& alike = by_subnet[port.subnet];
        return port.is_virtual && alike.size() == 1 ? *alike.begin() : number_of(numbers, port.subnet);
    };
    for (size_t index = 0; index < ports.size(); ++index) {
        if (!ports[index].network) ports[index].fabric = fabric_of(ports[index]);
        add_to(fabrics, ports[index].fabric, index);
    }
}

// By position, since names differ between hosts. But a host that lacks a port goes by the names that most hosts have,
// so that its other ports keep their places.
std::vector<size_t> Testbed::find_places(const Ports& some) const {
    std::map<size_t, Strings> by_host;
    for (const size_t port : some) by_host[ports[port].host].push_back(ports[port].name_in_host());
    std::map<Strings, size_t> layouts;
    for (const auto& [host, names] : by_host) ++layouts[names];
    if (layouts.empty()) return {};
    const Strings usual = std::ranges::max_element(layouts, {}, [](const auto& entry) {
                              return std::pair(entry.second, entry.first.size());
                          })->first;
    std::vector<size_t> places;
    for (const auto& entry : by_host) {
        const Strings& names = entry.second;
        const auto is_down = [&](const std::string& name) { return has_item(inactive_[entry.first], name); };
        // A port that is down keeps its place, if the host's names are the usual ones.
        const bool keeps_gaps = std::ranges::any_of(names, [&](const auto& name) { return has_item(usual, name); });
        const bool has_gap = keeps_gaps && std::ranges::any_of(usual, is_down);
        Strings order = names.size() == usual.size() && !has_gap ? names : usual;
        for (const std::string& name : names) {
            if (has_item(order, name)) continue;
            const auto vacant = std::ranges::find_if(
                order, [&](const auto& other) { return !has_item(names, other) && !(has_gap && is_down(other)); });
            (vacant == order.end() ? order.emplace_back() : *vacant) = name;
        }
        for (const std::string& name : names) places.push_back(std::ranges::find(order, name) - order.begin());
    }
    return places;
}

void Testbed::assign_rails() {
    Ports all(ports.size());
    std::iota(all.begin(), all.end(), 0);
    const std::vector<size_t> in_host = find_places(all);
    for (const size_t port : all) ports[port].place = in_host[port];

    for (const Ports& members : fabrics) {
        const size_t first = rails.size();
        const std::vector<size_t> places = find_places(members);
        for (size_t index = 0; index < members.size(); ++index)
            add_to(rails, ports[members[index]].rail = first + places[index], members[index]);
    }
    for (const Ports& rail : rails) {
        std::vector<double> ceilings{0, 0};
        for (const size_t port : rail) ceilings.push_back(ports[port].ceiling);
        for (const size_t other : rail.size() == 1 ? fabrics[ports[rail[0]].fabric] : Ports()) {
            if (may_pair(rail[0], other)) ceilings.push_back(ports[other].ceiling);
        }
        std::ranges::nth_element(ceilings, ceilings.begin() + 1, std::greater());
        for (const size_t port : rail) {
            // A slower reference must not vouch for a port.
            const bool is_on_trial = has_references() && !ports[port].is_reference;
            ports[port].attainable = is_on_trial ? ports[port].ceiling : std::min(ports[port].ceiling, ceilings[1]);
        }
    }
}

void Testbed::find_shared_feeds() {
    for (const Ports& own : hosts) {
        std::map<std::pair<std::string, double>, Ports> users;
        for (const size_t port : own) {
            for (const Feed& feed : ports[port].feeds) users[{feed.name, feed.gbps}].push_back(port);
        }
        for (const auto& [feed, fed] : users) {
            double total = 0;
            double most = 0;
            for (const size_t port : fed) {
                total += ports[port].ceiling;
                most = std::max(most, ports[port].ceiling);
            }
            if (total <= feed.second) continue;
            for (const size_t port : fed) ports[port].shared.push_back(shared_gbps.size());
            shared_gbps.push_back(feed.second);
            const auto together = static_cast<size_t>(std::max(1.0, std::floor(feed.second / most)));
            turns = std::max(turns, (fed.size() + together - 1) / together);
        }
    }
}

bool Testbed::may_pair(size_t one, size_t other) const {
    const TestPort& first = ports[one];
    const TestPort& second = ports[other];
    return first.host != second.host && first.fabric == second.fabric &&
           (first.rail == second.rail || first.network || second.network) &&
           (!has_references() || first.is_reference || second.is_reference);
}

Path Testbed::path(size_t sender, size_t receiver) const {
    const TestPort& from = ports[sender];
    const TestPort& to = ports[receiver];
    Path path{{sending(sender), receiving(receiver)}, std::min(from.ceiling, to.ceiling)};
    if (from.network && to.network && from.fabric == to.fabric)
        networks[*from.network]->lay(path, from.on_network, to.on_network);
    // So few hosts can seldom set a cable or a switch apart from the port behind it. Those serve the cluster meanwhile.
    if (has_references()) path.parts.resize(2);
    return path;
}

const Network* Testbed::network_of(Part part) const {
    if (is_port(part)) {
        const auto& index = ports[port_of(part)].network;
        return index ? networks[*index].get() : nullptr;
    }
    return std::ranges::find_if(networks, [&](const auto& one) { return part < one->end_part(); })->get();
}

bool Testbed::hangs_on(Part part, Part switch_part) const {
    if (is_port(part)) return ports[port_of(part)].leaf == switch_part;
    if (network_of(part) != network_of(switch_part) || element(part).is_of_pod) return false;
    const uint32_t node = element(switch_part).at.node;
    return element(part).at.node == node || element(reverse(part)).at.node == node;
}

const std::string& Testbed::label(Part switch_part) const {
    return network_of(switch_part)->names().label(element(switch_part).at.node);
}

std::string Testbed::name_of(Part part) const {
    if (is_port(part)) return ports[port_of(part)].endpoint.text();
    if (kind(part) == PartKind::cable) return "the cable " + link_name(part);
    if (kind(part) == PartKind::switch_node) return "the switch " + label(part);
    return cat("the uplinks of ", element(part).is_of_pod ? "the pod of " : "", label(part));
}

std::vector<fabric::PortRef> Testbed::link_of(Part part) const {
    const Network* network = network_of(part);
    if (network != nullptr && is_port(part)) return network->link_at(ports[port_of(part)].on_network);
    if (network != nullptr && kind(part) == PartKind::cable) return network->link_at(element(whole(part)).at);
    return {};
}

std::vector<FabricEnd> Testbed::ends_of(Part part) const {
    if (kind(part) == PartKind::switch_node) return {{label(part)}};
    std::vector<FabricEnd> ends;
    for (const fabric::PortRef end : link_of(part))
        ends.push_back({network_of(part)->names().label(end.node), end.port});
    return ends;
}

std::string Testbed::link_name(Part part) const {
    const auto ends = link_of(part);
    return ends.empty() ? "" : network_of(part)->names().link(ends[0], ends[1]);
}

std::vector<fabric::SavedFinding> Testbed::findings_on(Part part) const {
    const auto ends = link_of(part);
    return ends.empty() ? std::vector<fabric::SavedFinding>() : network_of(part)->findings_at(ends[0]);
}

}  // namespace ibkit::performance
