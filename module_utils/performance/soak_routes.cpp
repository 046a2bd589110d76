#include "performance/soak_routes.h"

namespace ibkit::performance {
namespace {
constexpr size_t kLongestRoute = 64;
constexpr size_t kSampledWays = 48;
}  // namespace

SoakRoutes::SoakRoutes(const Testbed& testbed, const std::set<size_t>& left_out)
    : bed(testbed), switches_(bed.part_count()), trunks_(bed.part_count()), is_used_(bed.part_count()) {
    for (Part part = 0; part < bed.part_count(); ++part) reverse_.push_back(bed.reverse(part));
    for (const TestPort& port : bed.ports)
        lids_.push_back(port.network ? bed.networks[*port.network]->topology().port(port.on_network).lid.value_or(0)
                                     : 0);
    for (const auto& network : bed.networks) index_switches(*network);
    choose_ports(left_out);
    for (const Ports& members : fabrics) {
        for (const size_t port : members) is_used_[sending(port)] = is_used_[receiving(port)] = true;
        if (tells_routes(*bed.network_of(sending(members[0])))) find_used_cables(members);
    }
    for (Part part = 0; part < is_used_.size(); ++part) {
        if (is_used_[part]) used.push_back(part);
    }
}

void SoakRoutes::index_switches(const Network& network) {
    std::vector<Part> by_node(network.topology().nodes.size());
    for (Part part = network.first_part(); part < network.end_part(); ++part) {
        if (network.element(part).kind != PartKind::switch_node) continue;
        const uint32_t node = network.element(part).at.node;
        by_node[node] = part;
        if (network.tables().contains(node)) switches_[part].table = &network.tables().at(node);
    }
    for (Part part = network.first_part(); part < network.end_part(); ++part) {
        if (network.element(part).kind != PartKind::cable) continue;
        const fabric::PortRef exit = network.element(part).at;
        trunks_[part] = {by_node[exit.node], by_node[network.link_at(exit).back().node]};
        std::vector<Part>& exits = switches_[by_node[exit.node]].exits;
        exits.resize(std::max<size_t>(exits.size(), exit.port + 1), kNowhere);
        exits[exit.port] = part;
    }
}

void SoakRoutes::choose_ports(const std::set<size_t>& left_out) {
    const auto place_of = [&](size_t port) {
        return bed.network_of(sending(port))->link_at(bed.ports[port].on_network).back();
    };
    for (Ports members : bed.fabrics) {
        std::erase_if(members, [&](size_t port) { return !bed.ports[port].network || left_out.contains(port); });
        if (members.empty() || bed.ports[members.front()].host == bed.ports[members.back()].host) continue;
        std::sort(members.begin(), members.end(), [&](size_t a, size_t b) { return place_of(a) < place_of(b); });
        for (const size_t port : members) {
            if (const auto leaf = bed.ports[port].leaf) switches_[*leaf].ports.push_back(port);
        }
        fabrics.push_back(std::move(members));
    }
}

// The routes to one receiver form a tree, so each switch is asked once for each receiver.
void SoakRoutes::find_used_cables(const Ports& members) {
    std::map<Part, size_t> leaves;  // with their only host, if they have just one
    for (const size_t port : members) {
        const TestPort& own = bed.ports[port];
        if (own.leaf && leaves.emplace(*own.leaf, own.host).first->second != own.host) leaves[*own.leaf] = SIZE_MAX;
    }
    const std::vector<std::pair<Part, size_t>> sources(leaves.begin(), leaves.end());
    std::mt19937 random;
    for (const size_t receiver : members) {
        const auto own = bed.ports[receiver].leaf;
        if (!own) continue;
        switches_[*own].searched_for = receiver;
        switches_[*own].reaches = true;
        for (const auto& [leaf, only_host] : sources) {
            if (only_host != bed.ports[receiver].host) mark_route({leaf, receiver}, random);
        }
    }
}

void SoakRoutes::mark_route(Way way, std::mt19937& random) {
    walk_.clear();
    Part at = way.leaf;
    while (switches_[at].searched_for != way.receiver) {
        switches_[at].searched_for = way.receiver;
        switches_[at].reaches = false;
        const Part exit = exit_towards(at, way.receiver);
        if (exit == kNowhere) return;
        walk_.push_back(exit);
        at = trunks_[exit].to;
    }
    if (!switches_[at].reaches) return;
    for (const Part cable : walk_) {
        Trunk& trunk = trunks_[cable];
        switches_[trunk.from].reaches = is_used_[cable] = true;
        if (++trunk.way_count <= kSampledWays) {
            trunk.ways.push_back(way);
        } else if (const size_t place = random() % trunk.way_count; place < kSampledWays) {
            trunk.ways[place] = way;
        }
    }
}

Part SoakRoutes::exit_towards(Part at, size_t receiver) const {
    const Switch& here = switches_[at];
    if (here.table == nullptr || lids_[receiver] >= here.table->size()) return kNowhere;
    const uint8_t port = (*here.table)[lids_[receiver]];
    return port < here.exits.size() ? here.exits[port] : kNowhere;
}

void SoakRoutes::lay(Flow flow, std::vector<Part>& parts) const {
    parts.clear();
    const TestPort& from = bed.ports[flow.sender];
    const TestPort& to = bed.ports[flow.receiver];
    if (!from.network || !bed.may_pair(flow.sender, flow.receiver)) return;
    parts.push_back(sending(flow.sender));
    parts.push_back(receiving(flow.receiver));
    if (!from.leaf || !to.leaf || !tells_routes(*bed.networks[*from.network])) return;
    for (Part at = *from.leaf; at != *to.leaf; at = trunks_[parts.back()].to) {
        parts.push_back(exit_towards(at, flow.receiver));
        if (parts.back() == kNowhere || parts.size() > kLongestRoute) return parts.clear();
    }
}

// One that sends the receiver's packets on to `at`.
Part SoakRoutes::draw_switch_before(Part at, size_t receiver, std::mt19937& random) const {
    const std::vector<Part>& exits = switches_[at].exits;
    const size_t first = random();
    for (size_t step = 0; step < exits.size(); ++step) {
        const Part exit = exits[(first + step) % exits.size()];
        if (exit != kNowhere && exit_towards(trunks_[exit].to, receiver) == reverse_[exit]) return trunks_[exit].to;
    }
    return kNowhere;
}

Flow SoakRoutes::draw_flow_over(Part cable, std::mt19937& random) const {
    const Trunk& trunk = trunks_[cable];
    const Way way = trunk.ways[random() % trunk.ways.size()];
    // The sample has only the first of the leaves whose routes join before the cable.
    Part at = trunk.from;
    for (size_t hop = 0; at != kNowhere && ports_on(at).empty(); ++hop)
        at = hop < kLongestRoute ? draw_switch_before(at, way.receiver, random) : kNowhere;
    const bool takes_sample = at == kNowhere || (at != way.leaf && random() % 8 == 0);
    const Ports& senders = ports_on(takes_sample ? way.leaf : at);
    return {senders[random() % senders.size()], way.receiver};
}

}  // namespace ibkit::performance
