#pragma once

#include <span>

#include "fabric/topology.h"

// Management datagrams as bytes: what we ask, and what the answers mean. Nothing here sends anything.
namespace ibkit::fabric::mad {

using Packet = std::array<uint8_t, 256>;
using Payload = std::span<const uint8_t, 192>;
inline constexpr Packet kNothing{};

// The port by which the packet leaves each node on its way. Empty: the local port itself.
using Path = std::vector<uint8_t>;
inline constexpr size_t kMaxHops = 63;

enum class Class : uint8_t { administration = 0x03, performance = 0x04, vendor = 0x0a, directed = 0x81 };
constexpr uint8_t version_of(Class kind) { return kind == Class::administration ? 2 : 1; }
inline constexpr size_t kHeaderBytes = 24;  // common to all classes

enum class Attribute : uint16_t {
    node_description = 0x10,
    node_info = 0x11,
    switch_info = 0x12,
    port_info = 0x15,
    pkey_table = 0x16,
    sl_to_vl_table = 0x17,
    forwarding_table = 0x19,
    sm_info = 0x20,
    mellanox_general_info = 0xff17,
    mellanox_port_info = 0xff90,
    // Of the performance class, which numbers its own.
    class_port_info = 0x01,
    port_counters = 0x12,
    port_counters_extended = 0x1d,
    // Of the vendor's class.
    vendor_general_info = 0x17,
    vendor_register = 0x51,
    // Of the subnet administrator.
    path_record = 0x35,
};

inline constexpr uint8_t kAllPorts = 0xff;
inline constexpr uint32_t kFirmwareSection = 1;  // the modifier of mellanox_general_info
inline constexpr unsigned kPkeysPerBlock = 32;
inline constexpr unsigned kLidsPerBlock = 64;

struct Request {
    Class kind = Class::directed;
    Attribute attribute = Attribute::node_info;
    uint32_t modifier = 0;
    Path path;
    uint16_t lid = 0xffff;           // the permissive LID of a directed route
    uint8_t port = 0;                // whose counters
    uint16_t reset = 0;              // which of them to reset. Only this makes a request a Set.
    std::vector<uint8_t> body = {};  // what follows the header, for the administrator and the vendor's class
};

struct CounterSupport {
    bool all_ports = false;  // gives the sum over its ports
    bool wide = false;
    bool xmit_wait = false;
};

Request directed(Path path, Attribute attribute, uint32_t modifier = 0);
Request counter_support(uint16_t lid);
Request read_counters(uint16_t lid, uint8_t port, bool wide);
Request reset_error_counters(uint16_t lid, uint8_t port, bool wide, bool xmit_wait);

Packet encode(const Request& request, uint32_t transaction, uint64_t m_key);

enum class Status : uint8_t { answered, refused, lost };

// The half that is ours. The kernel puts its own number in the other.
uint32_t transaction_of(const Packet& packet);
// A reply that says "busy", or is no answer to this request, is as good as lost.
Status judge(const Request& request, const Packet& reply);
inline Payload payload_of(const Packet& packet) { return std::span(packet).subspan<64>(); }

struct NodeInfo {
    NodeKind kind = NodeKind::adapter;
    uint8_t port_count = 0;
    uint8_t entry_port = 0;  // by which the request came in
    Guid guid, system_guid, port_guid;
    uint32_t vendor_id = 0;
    uint16_t device_id = 0;
    uint16_t pkey_slots = 0;
};
// Empty if it describes no possible device.
std::optional<NodeInfo> node_info(Payload payload);

std::string description(Payload payload);

// Of an end port. Those of a switch's port 0 hold for all its ports.
struct Capabilities {
    bool runs_manager = false;
    bool extended_speeds = false;  // FDR to NDR
    bool extended_speeds_2 = false;
};
Capabilities capabilities(Payload port_info);
void read_address(Payload port_info, Port& port);
void read_link(Payload port_info, Capabilities capabilities, Port& port);

// FDR10 looks like QDR in PortInfo. Only mellanox_port_info tells them apart.
bool may_run_fdr10(const Node& node, const Port& port);
void read_fdr10(Payload mellanox_port_info, Port& port);

bool may_tell_firmware(const Node& node);
std::optional<std::string> firmware(Payload mellanox_general_info);

std::vector<uint16_t> pkeys(Payload block);
std::optional<Manager> manager(Payload sm_info, PortRef port);
uint16_t highest_forwarded_lid(Payload switch_info);
// Only a switch with a management processor has one.
bool has_enhanced_port_0(Payload switch_info);

CounterSupport counter_support(Payload class_port_info);
CounterSample counters(Payload payload, bool wide);

}  // namespace ibkit::fabric::mad
