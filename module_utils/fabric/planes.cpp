#include "fabric/planes.h"

#include <set>

#include "fabric/graph.h"
#include "fabric/names.h"
#include "fabric/physical/readings.h"

namespace ibkit::fabric {
namespace {

constexpr uint16_t kConnectX8 = 0x1023;

// The 3 of "MF0;leaf01:Q3400_RA/U3".
std::optional<int> chip_number(const Node& node) {
    const std::string& text = node.description;
    const size_t unit = text.rfind("/U");
    if (!node.is_switch() || node.planes || !contains(text, ":Q34") || unit == std::string::npos) return std::nullopt;
    return parse_integer<int>(trim(text.substr(unit + 2)));
}

bool is_inner_router(const Node& node) { return node.kind == NodeKind::router && node.description.ends_with("/RT"); }

// A restart takes all planes down at once, and counts once.
SharedSample sum_of(const SharedSample& others, const SharedSample& plane) {
    if (!others || !plane) return nullptr;
    CounterSample sum = *others;
    for (size_t index = 0; index < kCounterCount; ++index) {
        uint64_t& value = sum.values[index];
        const bool once = static_cast<Counter>(index) == Counter::link_downed;
        value = once ? std::max(value, plane->values[index]) : value + plane->values[index];
    }
    return share(sum);
}

class PlaneFolder {
  public:
    explicit PlaneFolder(Topology& topology)
        : topology_(topology), raw_(topology), unit_(raw_.nodes.size()), planar_(unit_.size()), kept_(unit_.size()) {}

    void run() {
        for (uint32_t node = 0; node < unit_.size(); ++node) unit_[node] = node;
        group_chips();
        group_adapters();
        for (uint32_t node = 0; node < unit_.size(); ++node) take_node(node);
        auto cables = raw_.cables();
        // The first chip's link says where a cable leads.
        std::stable_partition(cables.begin(), cables.end(), [&](const Cable& cable) {
            return is_first_chip(cable.one.node) || is_first_chip(cable.other.node);
        });
        for (const Cable& cable : cables) {
            if (!is_inner(cable)) take_cable(cable);
        }
        for_each_port(raw_, [&](PortRef ref, const Port& port) {
            if (!port.peer && port.number != 0 && is_chip(ref.node)) take_idle_port(ref, port);
        });
        move_references();
        if (raw_.physical) move_readings(*raw_.physical);
        keep_nodes(topology_, kept_);
    }

  private:
    bool is_chip(uint32_t node) const { return planar_[node] && raw_.nodes[node].is_switch(); }
    bool is_first_chip(uint32_t node) const { return is_chip(node) && unit_[node] == node; }

    void group_chips() {
        std::map<std::string, std::multimap<int, uint32_t>> boxes;
        for (uint32_t index = 0; index < unit_.size(); ++index) {
            const Node& node = raw_.nodes[index];
            const std::string name = node.description.substr(0, node.description.rfind("/U"));
            if (const auto number = chip_number(node))
                boxes[cat(node.system_guid.value_or(Guid{}), name)].emplace(*number, index);
        }
        for (const auto& [name, chips] : boxes) {
            const uint32_t first = chips.begin()->second;
            if (chips.count(chips.begin()->first) > 1) continue;  // namesakes, in a source without system GUIDs
            for (const auto& [number, node] : chips) {
                unit_[node] = first;
                planar_[node] = true;
            }
            Node& box = topology_.nodes[first];
            box.planes = chips.size();
            box.description = box.description.substr(0, box.description.rfind("/U")) + "/U1";
        }
    }

    // An adapter shows as one node with a port for each plane, or as a node for each plane with one GUID.
    void group_adapters() {
        std::map<std::pair<PortRef, std::string>, std::vector<PortRef>> ends;  // by the switch's port and the adapter
        for_each_port(raw_, [&](PortRef ref, const Port& port) {
            if (!port.peer || !is_host(raw_.node(ref)) || !is_chip(port.peer->node)) return;
            const auto guids = guids_of(raw_.node(ref));
            ends[{target(*port.peer), cat(guids.empty() ? Guid{} : guids[0], raw_.node(ref).description)}].push_back(
                ref);
        });
        for (const auto& [where, ports] : ends) {
            const Node& first = raw_.node(ports[0]);
            const bool by_model = first.device_id == kConnectX8 || raw_.port(ports[0]).speed == Speed::xdr;
            if (ports.size() == 1 && !(by_model && raw_.port(ports[0]).lanes == 1)) continue;
            for (const PortRef port : ports) {
                unit_[port.node] = unit_[ports[0].node];
                planar_[port.node] = true;
            }
        }
    }

    PortRef target(PortRef port) const {
        const bool is_plane = planar_[port.node] && !is_chip(port.node) && port.port > 0;
        return {unit_[port.node], is_plane ? static_cast<uint8_t>((port.port - 1) / kPlanes + 1) : port.port};
    }

    // A switch has one aggregation node, that of its first chip.
    bool is_dropped(uint32_t index) const {
        const Node& node = raw_.nodes[index];
        const auto is_on_later_chip = [&](const Port& port) {
            return port.peer && unit_[port.peer->node] != port.peer->node;
        };
        return is_inner_router(node) ||
               (is_aggregation_node(node) && std::ranges::any_of(node.ports, is_on_later_chip));
    }

    bool is_inner(const Cable& cable) const {
        const uint32_t one = cable.one.node;
        const uint32_t other = cable.other.node;
        const bool within = planar_[one] && unit_[one] == unit_[other] && (one != other || !is_chip(one));
        return within || is_dropped(one) || is_dropped(other);
    }

    // Its cables come later.
    void take_node(uint32_t index) {
        Node& node = topology_.nodes[index];
        kept_[index] = unit_[index] == index && !is_dropped(index);
        std::erase_if(node.ports, [&](const Port& port) { return port.number != 0 && (port.peer || planar_[index]); });
        if (planar_[index] && !node.is_switch() && node.port_count)
            node.port_count = target({index, *node.port_count}).port;
        for (const auto& question : raw_.nodes[index].unanswered)
            add_once(topology_.nodes[unit_[index]].unanswered, question);
    }

    Port* find(PortRef port) { return topology_.nodes[port.node].find_port(port.port); }

    void take_cable(const Cable& cable) {
        const PortRef one = target(cable.one);
        const PortRef other = target(cable.other);
        const bool is_plane = planar_[cable.one.node] && planar_[cable.other.node];
        if (find(one) == nullptr && find(other) == nullptr) {
            lay(cable, {one, other}, is_plane && raw_.port(cable.one).lanes.value_or(1) == 1);
        } else if (find(one) != nullptr && find(one)->peer == other && find(one)->planes) {
            add_plane(cable, *find(one), *find(other));
            placed_.insert({{cable.one, one}, {cable.other, other}});
        } else {
            // It leads elsewhere than the other planes of its port, as with a splitter, so it stays on its own chip.
            const auto own_end = [&](PortRef end) { return find(target(end)) == nullptr ? target(end) : end; };
            const Cable stray{own_end(cable.one), own_end(cable.other)};
            if (find(stray.one) == nullptr && find(stray.other) == nullptr) lay(cable, stray, false);
        }
    }

    void lay(const Cable& from, const Cable& to, bool is_plane) {
        for (const auto& [source, here, there] :
             {std::tuple(from.one, to.one, to.other), std::tuple(from.other, to.other, to.one)}) {
            Port& port = topology_.nodes[here.node].ensure_port(here.port) = raw_.port(source);
            port.number = here.port;
            port.peer = there;
            if (is_plane) port.planes = 1;
            kept_[here.node] = true;
            placed_[source] = here;
        }
    }

    // Beside an active plane, one that is not active is lost.
    void add_plane(const Cable& plane, Port& one, Port& other) const {
        const auto is_active = [](const Port& a, const Port& b) {
            return a.state == PortState::active && b.state == PortState::active;
        };
        const bool was_active = is_active(one, other);
        const bool active = is_active(raw_.port(plane.one), raw_.port(plane.other));
        for (const auto& [sum, ref] : {std::pair(&one, plane.one), std::pair(&other, plane.other)}) {
            const Port& port = raw_.port(ref);
            if (active == was_active) sum->planes = sum->planes.value_or(0) + 1;
            if (active && !was_active) {
                sum->planes = 1;
                sum->state = port.state;
            }
            if (sum->lanes) sum->lanes = sum->planes;
            sum->speed = std::min(sum->speed, port.speed);
            sum->counters = sum_of(sum->counters, port.counters);
            sum->earlier_counters = sum_of(sum->earlier_counters, port.earlier_counters);
        }
    }

    void take_idle_port(PortRef ref, const Port& port) {
        Port* known = find(target(ref));
        if (known == nullptr) {
            topology_.nodes[unit_[ref.node]].ensure_port(ref.port) = port;
        } else if (!known->peer) {
            known->peer_silent = known->peer_silent || port.peer_silent;
        }
    }

    void move_references() {
        const auto move = [&](PortRef& port) {
            port = target(port);
            kept_[port.node] = true;
        };
        if (topology_.origin) move(*topology_.origin);
        if (!topology_.managers) return;
        for (Manager& manager : *topology_.managers) move(manager.port);
        std::set<PortRef> seen;  // a manager answers on each plane of its port
        std::erase_if(*topology_.managers, [&](const Manager& manager) { return !seen.insert(manager.port).second; });
    }

    // To the ports that stand for theirs, by the indexes that the nodes will have. Copies of the chips keep their own.
    void move_readings(const PhysicalLayer& of_chips) {
        std::vector<uint32_t> new_index(kept_.size());
        for (size_t node = 1; node < kept_.size(); ++node)
            new_index[node] = new_index[node - 1] + (kept_[node - 1] ? 1 : 0);
        PhysicalLayer folded;
        for (const CableEnd& end : of_chips.ends) {
            const auto placed = placed_.find(end.port);
            if (placed == placed_.end() && raw_.port(end.port).peer) continue;  // an inner link
            const PortRef port = placed == placed_.end() ? target(end.port) : placed->second;
            if (!kept_[port.node] || find(port) == nullptr) continue;
            folded.ends.emplace_back(end).port = {new_index[port.node], port.port};
        }
        for (const SwitchHealth& health : of_chips.switches) {
            if (kept_[health.node]) folded.switches.emplace_back(health).node = new_index[health.node];
        }
        folded.put_in_order();
        topology_.physical = std::make_shared<PhysicalLayer>(std::move(folded));
    }

    Topology& topology_;
    const Topology raw_;
    std::vector<uint32_t> unit_;  // by node: the one that stands for its switch or adapter
    std::vector<bool> planar_;    // by node: a chip, or an adapter with planes
    std::vector<bool> kept_;
    std::map<PortRef, PortRef> placed_;  // where the ends of the links went
};

}  // namespace

bool has_planes(const Topology& topology) {
    return std::ranges::any_of(topology.nodes,
                               [](const Node& node) { return chip_number(node) || is_inner_router(node); });
}

bool is_multi_plane(const Topology& topology) {
    return std::ranges::any_of(topology.nodes, [](const Node& node) { return node.planes.has_value(); });
}

void fold_planes(Topology& topology) {
    if (has_planes(topology)) PlaneFolder(topology).run();
}

}  // namespace ibkit::fabric
