#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "rdma/identifiers.h"

// A fabric as a scan or a file describes it. What is not known is empty, never 0 or a guess.
namespace ibkit::fabric {

using rdma::Guid;

enum class NodeKind : uint8_t { adapter, switch_node, router };
enum class PortState : uint8_t { down, init, armed, active };
enum class PhysicalState : uint8_t { sleep, polling, disabled, training, link_up, error_recovery, phy_test };
enum class Speed : uint8_t { sdr, ddr, qdr, fdr10, fdr, edr, hdr, ndr, xdr };  // slowest first
enum class ManagerState : uint8_t { inactive, discovering, standby, master };

// The error counters of PortCounters.
enum class Counter : uint8_t {
    symbol_error,
    link_error_recovery,
    link_downed,
    port_rcv_errors,
    port_rcv_remote_physical_errors,
    port_rcv_switch_relay_errors,
    port_xmit_discards,
    port_xmit_constraint_errors,
    port_rcv_constraint_errors,
    local_link_integrity_errors,
    excessive_buffer_overrun_errors,
    vl15_dropped,
    port_xmit_wait,
};
inline constexpr size_t kCounterCount = 13;

struct CounterSample {
    std::array<uint64_t, kCounterCount> values{};  // by Counter
    bool wide = false;                             // 64 bits each, from PortCountersExtended: these do not fill up
};

// Kept apart from the port, because a plan and most files have none, and a switch's clean ports can share one.
using SharedSample = std::shared_ptr<const CounterSample>;
inline SharedSample share(const CounterSample& sample) { return std::make_shared<CounterSample>(sample); }

struct PortRef {
    uint32_t node = 0;  // index into Topology::nodes
    uint8_t port = 0;
    auto operator<=>(const PortRef&) const = default;
};

// Sets of choices: bit N stands for N lanes, or for the Speed of value N. 0 is unknown.
struct Abilities {
    uint16_t lanes = 0;
    uint16_t speeds = 0;
};

// A word of the cabling plan. Most ports have none, and a large fabric has no room for empty strings.
using PlanWord = std::shared_ptr<const std::string>;
inline PlanWord plan_word(const std::string& text) {
    return text.empty() ? nullptr : std::make_shared<std::string>(text);
}

struct Port {
    uint8_t number = 0;
    std::optional<Guid> guid;  // of a switch: on port 0 only, like lid and lmc
    std::optional<uint16_t> lid;
    std::optional<uint8_t> lmc;
    std::optional<PortState> state;
    std::optional<PhysicalState> physical_state;
    std::optional<uint8_t> lanes;
    std::optional<Speed> speed;
    Abilities supported, enabled;
    std::optional<uint8_t> planes;               // of a multi-plane cable: those that work. `lanes` is their sum
    std::optional<PortRef> peer;                 // set at both ends
    bool enforces_pkeys = false;                 // of a switch's port: it drops packets of other partitions, in or out
    bool peer_silent = false;                    // the link is up, but what is at its other end does not answer
    std::optional<std::vector<uint16_t>> pkeys;  // with the membership bit, without empty slots
    SharedSample counters;
    SharedSample earlier_counters;  // if the scan sampled twice

    // From the cabling plan.
    std::optional<uint16_t> gbps;  // of a planned link whose rate is given only so
    PlanWord label, cable_id;      // the label only where it says more than the number

    CounterSample counters_or_zero() const { return counters ? *counters : CounterSample{}; }
};

struct Node {
    NodeKind kind = NodeKind::adapter;
    std::optional<Guid> guid;  // a cabling plan has none
    std::optional<Guid> system_guid;
    std::string description;  // untrusted bytes
    std::optional<uint32_t> vendor_id;
    std::optional<uint16_t> device_id;
    std::optional<std::string> firmware;
    std::optional<uint8_t> port_count;
    std::optional<uint8_t> planes;                // of a multi-plane switch: the chips that were found
    std::optional<uint16_t> enforced_pkey_slots;  // of a switch: the size of each outer port's table
    std::vector<Port> ports;                      // those that are known, by rising number
    std::vector<std::string> unanswered;          // what the node was asked in vain, such as "PortInfo of port 3"

    // From the cabling plan.
    PlanWord planned_name;  // of a node that has no name of its own
    PlanWord rack, unit;

    bool is_switch() const { return kind == NodeKind::switch_node; }
    const Port* find_port(uint8_t number) const {
        // Most nodes have all their ports, from 0 or from 1, and a search of a large fabric mostly waits for memory.
        for (const size_t guess : {size_t{number} - 1, size_t{number}}) {
            if (guess < ports.size() && ports[guess].number == number) return &ports[guess];
        }
        const auto found = std::ranges::lower_bound(ports, number, {}, &Port::number);
        return found != ports.end() && found->number == number ? &*found : nullptr;
    }
    Port* find_port(uint8_t number) { return const_cast<Port*>(std::as_const(*this).find_port(number)); }
    // Adds it if it is new, which moves the others.
    Port& ensure_port(uint8_t number) {
        if (Port* known = find_port(number)) return *known;
        Port& added = *ports.emplace(std::ranges::lower_bound(ports, number, {}, &Port::number));
        added.number = number;
        return added;
    }
};

struct Cable {
    PortRef one, other;  // one < other
    auto operator<=>(const Cable&) const = default;
};

struct Manager {
    PortRef port;
    Guid guid;
    uint8_t priority = 0;
    ManagerState state = ManagerState::inactive;
};

// An end of a cable that an earlier scan saw.
struct RememberedEnd {
    NodeKind kind = NodeKind::adapter;
    std::optional<Guid> guid, port_guid;
    std::string description;
    uint8_t port = 0;
};
struct LostCable {
    RememberedEnd one, other;
};

// A port's counters as an earlier scan read them, and how it was cabled then.
struct RememberedSample {
    Guid guid;  // of the node
    uint8_t port = 0;
    std::optional<uint8_t> planes;
    uint8_t peer_port = 0;
    std::optional<Guid> peer;
    std::chrono::sys_seconds read_at;
    CounterSample counters;
};

inline constexpr size_t kMostNodes = 200'000;  // of a file

struct Routes;
struct PhysicalLayer;

// Two devices that claim one GUID are two nodes.
struct Topology {
    std::vector<Node> nodes;
    std::optional<PortRef> origin;                 // where the scan started
    std::optional<std::string> origin_device;      // its name on the host that scanned, such as mlx5_0
    std::optional<std::vector<Manager>> managers;  // not set if the source does not tell
    std::optional<std::chrono::sys_seconds> scanned_at;
    std::optional<double> sample_seconds;  // between earlier_counters and counters
    std::vector<std::string> unfinished;   // why the scan did not get everywhere; then it is never a pass

    // Read after the nodes are all found, or stored with them. Null if not.
    std::shared_ptr<Routes> routes;
    std::shared_ptr<PhysicalLayer> physical;

    // What one scan hands on to the next.
    bool watched = false;  // this scan or one before it was compared with its predecessor
    std::vector<LostCable> lost;
    std::vector<RememberedSample> baselines;  // where growth counts from, if not from the port's own counters

    const Node& node(PortRef ref) const { return nodes.at(ref.node); }
    const Port& port(PortRef ref) const {
        if (const Port* found = node(ref).find_port(ref.port)) return *found;
        throw std::out_of_range("no such port in the topology");
    }
    Port& port(PortRef ref) { return const_cast<Port&>(std::as_const(*this).port(ref)); }
    // The port that holds the GUID and LID under which `ref` is reached: of a switch, port 0. Null if not known.
    const Port* addressed_port(PortRef ref) const { return node(ref).find_port(node(ref).is_switch() ? 0 : ref.port); }

    std::vector<Cable> cables() const {
        std::vector<Cable> found;
        for (uint32_t index = 0; index < nodes.size(); ++index) {
            for (const Port& end : nodes[index].ports) {
                const PortRef here{index, end.number};
                if (end.peer && here < *end.peer) found.push_back({here, *end.peer});
            }
        }
        return found;
    }
};

template <typename Visit>
void for_each_port(const Topology& topology, const Visit& visit) {
    for (uint32_t index = 0; index < topology.nodes.size(); ++index) {
        for (const Port& port : topology.nodes[index].ports) visit(PortRef{index, port.number}, port);
    }
}

}  // namespace ibkit::fabric
