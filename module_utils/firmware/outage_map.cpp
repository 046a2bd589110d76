#include "firmware/outage_map.h"

#include <numeric>
#include <unordered_map>

#include "fabric/untrusted_text.h"

namespace ibkit::firmware {
namespace {

// Two vertices share a number of the result if they do in both.
std::vector<uint32_t> split_by_both(const std::vector<uint32_t>& one, const std::vector<uint32_t>& other) {
    std::unordered_map<uint64_t, uint32_t> numbers;
    std::vector<uint32_t> both(one.size());
    for (uint32_t vertex = 0; vertex < one.size(); ++vertex) {
        both[vertex] = numbers.emplace(uint64_t{one[vertex]} << 32 | other[vertex], vertex).first->second;
    }
    return both;
}

}  // namespace

OutageMap::OutageMap(const FabricView& fabric) : fabric_(fabric) {
    const fabric::Topology& topology = fabric.topology;
    for (uint32_t index = 0; index < topology.nodes.size(); ++index) {
        const fabric::Node& node = topology.nodes[index];
        if (node.is_switch()) {
            vertex_numbers_[{index, 0}] = vertices_.size();
            vertices_.push_back({index, true});
            continue;
        }
        const std::string& host = fabric.names.host(index);
        const bool may_lose_link = !fabric.access.may_cut_off || fabric.access.may_lose_link(fabric.names.keys(index));
        for (const fabric::Port& port : node.ports) {
            vertex_numbers_[{index, port.number}] = vertices_.size();
            vertices_.push_back(
                {index, false, host.empty() ? fabric.names.label(index) : fabric::printable(host), may_lose_link});
        }
    }
    for (const fabric::Cable& cable : topology.cables()) {
        // Before the first subnet manager no link is active, and all of them count.
        const bool idle = fabric.is_routed() && topology.port(cable.one).state != fabric::PortState::active;
        if (idle || fabric::is_internal(topology, cable)) continue;
        const Edge& edge = edges_.emplace_back(Edge{cable, vertex_of(cable.one), vertex_of(cable.other)});
        if (vertices_[edge.one].is_switch != vertices_[edge.other].is_switch)
            leaves_.push_back(vertices_[edge.one].is_switch ? edge.one : edge.other);
    }
    std::ranges::sort(leaves_);
    leaves_.erase(std::unique(leaves_.begin(), leaves_.end()), leaves_.end());

    if (topology.origin) origin_ = vertex_of(*topology.origin);
    for (const auto& manager : topology.managers.value_or(std::vector<fabric::Manager>())) {
        if (manager.state == fabric::ManagerState::master) master_ = vertex_of(manager.port);
    }
    if (origin_) measure(&Vertex::hops, {*origin_});
    measure(&Vertex::tier, leaves_);
    for (size_t index = 0; index < edges_.size(); ++index) {
        Edge& edge = edges_[index];
        if (vertices_[edge.one].tier > vertices_[edge.other].tier) std::swap(edge.one, edge.other);
        const Vertex &lower = vertices_[edge.one], &upper = vertices_[edge.other];
        if (lower.is_switch && upper.is_switch && lower.tier < upper.tier) climbs_.push_back(index);
    }
    std::ranges::sort(climbs_, {}, [&](size_t index) { return vertices_[edges_[index].one].tier; });
    whole_ = without({});
}

uint32_t OutageMap::vertex_of(fabric::PortRef port) const {
    return vertex_numbers_.at({port.node, fabric_.topology.node(port).is_switch() ? uint8_t{0} : port.port});
}

void OutageMap::measure(int Vertex::*distance, std::vector<uint32_t> from) {
    std::vector<std::vector<uint32_t>> neighbours(vertices_.size());
    for (const Edge& edge : edges_) {
        neighbours[edge.one].push_back(edge.other);
        neighbours[edge.other].push_back(edge.one);
    }
    for (const uint32_t vertex : from) vertices_[vertex].*distance = 0;
    for (size_t next = 0; next < from.size(); ++next) {
        const uint32_t vertex = from[next];
        for (const uint32_t neighbour : neighbours[vertex]) {
            if (vertices_[neighbour].*distance >= 0) continue;
            vertices_[neighbour].*distance = vertices_[vertex].*distance + 1;
            from.push_back(neighbour);
        }
    }
}

OutageMap::Outage OutageMap::without(const std::vector<FabricPart>& parts) const {
    std::vector<std::vector<uint8_t>> dark(fabric_.topology.nodes.size());
    for (const FabricPart& part : parts) {
        for (const fabric::PortRef port : fabric_.linked_ports(part)) dark[port.node].push_back(port.port);
    }
    const auto is_dark = [&](fabric::PortRef port) { return has_item(dark[port.node], port.port); };

    Outage outage;
    std::vector<uint32_t>& islands = outage.islands;
    islands.resize(vertices_.size());
    std::iota(islands.begin(), islands.end(), 0);
    const auto root = [&](uint32_t vertex) {
        while (islands[vertex] != vertex) vertex = islands[vertex] = islands[islands[vertex]];
        return vertex;
    };
    for (const Edge& edge : edges_) {
        outage.works.push_back(!is_dark(edge.cable.one) && !is_dark(edge.cable.other));
        const uint32_t one = root(edge.one), other = root(edge.other);
        if (outage.works.back()) islands[one] = other;
    }

    struct Size {
        bool has_link = false;
        size_t adapters = 0, switches = 0;
        bool has_origin = false;
        auto operator<=>(const Size&) const = default;
    };
    std::vector<Size> sizes(vertices_.size());
    for (uint32_t vertex = 0; vertex < vertices_.size(); ++vertex) {
        Size& size = sizes[islands[vertex] = root(vertex)];
        ++(vertices_[vertex].is_switch ? size.switches : size.adapters);
        size.has_link = size.adapters + size.switches > 1;
        size.has_origin |= origin_ == vertex;
    }
    const auto largest = static_cast<uint32_t>(std::ranges::max_element(sizes) - sizes.begin());
    for (const uint32_t island : islands) outage.cut.push_back(island != largest || !sizes[island].has_link);
    return outage;
}

// The leaves that each leaf reaches by going up and then down. The routing engines for trees take no other way.
std::vector<boost::dynamic_bitset<>> OutageMap::up_down_routes(const Outage& outage) const {
    std::vector<boost::dynamic_bitset<>> reached(vertices_.size());
    for (size_t vertex = 0; vertex < vertices_.size(); ++vertex) {
        if (vertices_[vertex].is_switch) reached[vertex].resize(leaves_.size());
    }
    for (size_t leaf = 0; leaf < leaves_.size(); ++leaf) reached[leaves_[leaf]].set(leaf);
    for (const size_t index : climbs_) {
        if (outage.works[index]) reached[edges_[index].other] |= reached[edges_[index].one];
    }
    for (auto index = climbs_.rbegin(); index != climbs_.rend(); ++index) {
        if (outage.works[*index]) reached[edges_[*index].one] |= reached[edges_[*index].other];
    }
    std::vector<boost::dynamic_bitset<>> routes;
    routes.reserve(leaves_.size());
    for (const uint32_t leaf : leaves_) routes.push_back(reached[leaf]);
    return routes;
}

std::set<std::string> OutageMap::hosts_without_a_port(const Outage& outage) const {
    std::set<std::string> hosts;
    for (size_t vertex = 0; vertex < vertices_.size(); ++vertex) {
        if (!vertices_[vertex].is_switch && outage.cut[vertex]) hosts.insert(vertices_[vertex].host);
    }
    for (size_t vertex = 0; vertex < vertices_.size(); ++vertex) {
        if (!vertices_[vertex].is_switch && !outage.cut[vertex]) hosts.erase(vertices_[vertex].host);
    }
    return hosts;
}

Strings OutageMap::barred_cuts(const Outage& outage) const {
    std::set<std::string> hosts;
    for (size_t vertex = 0; vertex < vertices_.size(); ++vertex) {
        if (!vertices_[vertex].may_lose_link && outage.cut[vertex] && !whole_.cut[vertex])
            hosts.insert(vertices_[vertex].host);
    }
    return {hosts.begin(), hosts.end()};
}

void OutageMap::place(RolloutDevice& device) const {
    device.cuts.clear();
    device.barred_cuts.clear();
    device.turn = Turn::unplaced;
    if (!device.part) return;
    const auto ports = fabric_.linked_ports(*device.part);
    if (ports.empty()) return;

    const Outage outage = without({*device.part});
    const auto is_cut = [&](std::optional<uint32_t> vertex) {
        return vertex && outage.cut[*vertex] && !whole_.cut[*vertex];
    };
    std::set<std::string> hosts;
    for (uint32_t vertex = 0; vertex < vertices_.size(); ++vertex) {
        if (!vertices_[vertex].is_switch && is_cut(vertex)) hosts.insert(vertices_[vertex].host);
    }
    device.cuts.assign(hosts.begin(), hosts.end());
    device.barred_cuts = barred_cuts(outage);
    device.hops = vertices_[vertex_of(ports.front())].hops;
    device.turn = is_cut(origin_) ? Turn::path_of_this_host : is_cut(master_) ? Turn::path_of_master : Turn::ordinary;
}

bool OutageMap::Company::try_join(const FabricPart& part) {
    const Outage alone = map_.without({part});
    auto islands = split_by_both(alone.islands, parts_.empty() ? alone.islands : islands_);
    auto routes = map_.up_down_routes(alone);
    for (size_t leaf = 0; leaf < routes_.size(); ++leaf) routes[leaf] &= routes_[leaf];
    auto lost_hosts = map_.hosts_without_a_port(alone);
    lost_hosts.insert(lost_hosts_.begin(), lost_hosts_.end());

    parts_.push_back(part);
    const Outage together = map_.without(parts_);
    // Parts that each leave a host in the largest island may together leave it in a smaller one.
    const bool is_barred = parts_.size() > 1 && !map_.barred_cuts(together).empty();
    if (is_barred || split_by_both(islands, together.islands) != islands || map_.up_down_routes(together) != routes ||
        map_.hosts_without_a_port(together) != lost_hosts) {
        parts_.pop_back();
        return false;
    }
    islands_ = std::move(islands);
    routes_ = std::move(routes);
    lost_hosts_ = std::move(lost_hosts);
    return true;
}

}  // namespace ibkit::firmware
