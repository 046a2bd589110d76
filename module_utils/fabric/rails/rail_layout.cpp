#include "fabric/rails/rail_layout.h"

namespace ibkit::fabric {
namespace {

constexpr size_t kFewestAgreeing = 3;

bool is_clear_majority(size_t agreeing, size_t all) { return agreeing >= kFewestAgreeing && 4 * agreeing >= 3 * all; }

std::optional<uint32_t> agreed_leaf(const std::vector<const RailHost*>& hosts, size_t device) {
    std::map<uint32_t, size_t> counts;
    for (const RailHost* host : hosts) {
        const uint32_t leaf = host->ports[device].leaf.node;
        if (is_clear_majority(++counts[leaf], hosts.size())) return leaf;
    }
    return std::nullopt;
}

// With whichever device, so that crossed cables count too.
size_t count_ports_on(const HomeLeaves& homes, const RailHost& host) {
    return std::ranges::count_if(host.ports, [&](const RailPort& port) { return has_item(homes, port.leaf.node); });
}

bool contradict(const HomeLeaves& one, const HomeLeaves& other) {
    for (size_t device = 0; device < one.size(); ++device) {
        if (one[device] && other[device] && one[device] != other[device]) return true;
    }
    return false;
}

bool has_any_home(const HomeLeaves& homes) {
    return std::ranges::any_of(homes, [](const auto& home) { return home.has_value(); });
}

}  // namespace

RailLayout::RailLayout(const std::vector<RailHost>& hosts) {
    for (const RailHost& host : hosts) {
        Kind& kind = kinds_[{host.family, keys_of(host)}];
        kind.hosts.push_back(&host);
        for (const RailPort& port : host.ports) {
            auto& on_leaf = kind.leaves[port.leaf.node].hosts;
            if (on_leaf.empty() || on_leaf.back() != &host) on_leaf.push_back(&host);
        }
    }
    for (auto& [key, kind] : kinds_) {
        kind.devices = key.second;
        for (auto& [node, leaf] : kind.leaves) {
            for (size_t device = 0; device < kind.devices.size(); ++device)
                leaf.homes.push_back(agreed_leaf(leaf.hosts, device));
            const Kind*& usual = usual_kinds_[node];
            if (usual == nullptr || usual->leaves.at(node).hosts.size() < leaf.hosts.size()) usual = &kind;
        }
        find_rails(kind);
    }
}

RailLayout::DeviceKeys RailLayout::keys_of(const RailHost& host) {
    DeviceKeys keys;
    for (const RailPort& port : host.ports) keys.push_back(port.key());
    return keys;
}

// By the kind's devices. Of the host's leaves, that one tells whose hosts share the most leaves with it.
HomeLeaves RailLayout::closest_homes(const Kind& kind, const RailHost& host) {
    HomeLeaves closest(kind.devices.size());
    size_t most = 0;
    bool is_torn = false;
    for (const RailPort& port : host.ports) {
        const auto leaf = kind.leaves.find(port.leaf.node);
        if (leaf == kind.leaves.end() || leaf->second.homes == closest) continue;
        const size_t shared = count_ports_on(leaf->second.homes, host);
        if (shared == most) is_torn |= contradict(closest, leaf->second.homes);
        if (shared <= most) continue;
        closest = leaf->second.homes;
        most = shared;
        is_torn = false;
    }
    return is_torn ? HomeLeaves(closest.size()) : closest;
}

// Where cables go to any leaf that has room, the hosts of a few leaves agree by chance. So the whole fabric must.
void RailLayout::find_rails(Kind& kind) {
    std::vector<size_t> at_home(kind.devices.size());
    size_t with_peers = 0;
    for (const RailHost* host : kind.hosts) {
        const auto has_peers = [&](const RailPort& port) {
            return kind.leaves.at(port.leaf.node).hosts.size() >= kFewestAgreeing;
        };
        if (std::ranges::none_of(host->ports, has_peers)) continue;
        ++with_peers;
        const HomeLeaves homes = closest_homes(kind, *host);
        for (size_t device = 0; device < homes.size(); ++device)
            at_home[device] += homes[device] == host->ports[device].leaf.node ? 1 : 0;
    }
    for (const size_t count : at_home) kind.is_rail.push_back(is_clear_majority(count, with_peers));
}

HomeLeaves RailLayout::rails_for(const Kind& kind, const RailHost& host) {
    const HomeLeaves of_kind = closest_homes(kind, host);
    HomeLeaves homes;
    for (const RailPort& port : host.ports) {
        const size_t device = std::ranges::find(kind.devices, port.key()) - kind.devices.begin();
        homes.push_back(device < of_kind.size() && kind.is_rail[device] ? of_kind[device] : std::nullopt);
    }
    return homes;
}

RailLayout::Homes RailLayout::homes_of(const RailHost& host) const {
    const Kind& own = kind_of(host);
    HomeLeaves homes = rails_for(own, host);
    if (has_any_home(homes)) return {std::move(homes)};
    for (const RailPort& port : host.ports) {
        const Kind& usual = *usual_kinds_.at(port.leaf.node);
        const bool has_fewer = own.devices.size() < usual.devices.size();
        const DeviceKeys& fewer = has_fewer ? own.devices : usual.devices;
        const DeviceKeys& more = has_fewer ? usual.devices : own.devices;
        // A host with half as many cards is another kind of host.
        if (&usual != &own && usual.hosts[0]->family == host.family && 2 * fewer.size() > more.size() &&
            std::ranges::includes(more, fewer))
            return {rails_for(usual, host), true};
    }
    return {std::move(homes)};
}

bool RailLayout::is_lone_guest(const RailHost& host, size_t port) const {
    const uint32_t node = host.ports[port].leaf.node;
    const Leaf& leaf = kind_of(host).leaves.at(node);
    const auto has_it_here = [&](const RailHost* other) { return other->ports[port].leaf.node == node; };
    return has_item(leaf.homes, node) &&
           (leaf.homes[port] == node || std::ranges::count_if(leaf.hosts, has_it_here) == 1);
}

}  // namespace ibkit::fabric
