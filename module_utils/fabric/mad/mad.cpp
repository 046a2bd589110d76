#include "fabric/mad/mad.h"

#include "fabric/mad/bit_fields.h"

namespace ibkit::fabric::mad {
namespace {
constexpr uint8_t kGet = 0x01, kSet = 0x02, kResponse = 0x81;
constexpr uint32_t kMellanox = 0x0002c9, kBull = 0x00119f;
constexpr unsigned kPayload = 512;  // in bits, as every offset here

namespace header {
constexpr BitField base_version{0, 8}, kind{8, 8}, class_version{16, 8}, method{24, 8}, status{33, 15}, hops{56, 8},
    transaction{96, 32}, attribute{128, 16}, modifier{160, 32}, m_key{192, 64}, source_lid{256, 16},
    destination_lid{272, 16}, port_select{kPayload + 8, 8}, counter_select{kPayload + 16, 16},
    counter_select_2{kPayload + 144, 8}, extended_counter_select_2{kPayload + 32, 32};
constexpr size_t kFirstHopByte = 129;
}  // namespace header

constexpr uint16_t kErrorCounterBits = 0x0fff, kXmitWaitBit = 0x1000;

// By Counter.
constexpr std::array<BitField, kCounterCount> kNarrowCounters{{{32, 16},
                                                               {48, 8},
                                                               {56, 8},
                                                               {64, 16},
                                                               {80, 16},
                                                               {96, 16},
                                                               {112, 16},
                                                               {128, 8},
                                                               {136, 8},
                                                               {152, 4},
                                                               {156, 4},
                                                               {176, 16},
                                                               {320, 32}}};
constexpr unsigned kFirstWideCounter = 576;  // the others follow in the same order

// What each bit of a field stands for, lowest first.
constexpr std::array<uint8_t, 5> kLanes{1, 4, 8, 12, 2};
constexpr std::array kBaseSpeeds{Speed::sdr, Speed::ddr, Speed::qdr};
constexpr std::array kExtendedSpeeds{Speed::fdr, Speed::edr, Speed::hdr, Speed::ndr};
constexpr std::array kExtendedSpeeds2{Speed::xdr};
constexpr std::array kMellanoxSpeeds{Speed::fdr10};

template <typename Choice, size_t Count>
uint16_t set_of(uint64_t bits, const std::array<Choice, Count>& choices) {
    uint16_t set = 0;
    for (size_t bit = 0; bit < Count; ++bit) {
        if ((bits >> bit & 1) != 0) set |= 1U << static_cast<unsigned>(choices[bit]);
    }
    return set;
}

template <typename Choice, size_t Count>
std::optional<Choice> one_of(uint64_t bits, const std::array<Choice, Count>& choices) {
    for (size_t bit = 0; bit < Count; ++bit) {
        if (bits == uint64_t{1} << bit) return choices[bit];
    }
    return std::nullopt;
}

// The specification counts these from 1.
template <typename Enum>
std::optional<Enum> numbered(uint64_t code, Enum last) {
    if (code == 0 || code - 1 > static_cast<uint64_t>(last)) return std::nullopt;
    return static_cast<Enum>(code - 1);
}

std::optional<Speed> active_speed(Payload info, Capabilities has) {
    if (has.extended_speeds_2 && get(info, {449, 2}) != 0) return Speed::xdr;
    if (has.extended_speeds && get(info, {496, 4}) != 0) return one_of(get(info, {496, 4}), kExtendedSpeeds);
    return one_of(get(info, {280, 4}), kBaseSpeeds);
}

Request performance(uint16_t lid, Attribute attribute, uint8_t port) {
    return {.kind = Class::performance, .attribute = attribute, .path = {}, .lid = lid, .port = port};
}
}  // namespace

Request directed(Path path, Attribute attribute, uint32_t modifier) {
    return {.attribute = attribute, .modifier = modifier, .path = std::move(path)};
}

Request counter_support(uint16_t lid) { return performance(lid, Attribute::class_port_info, 0); }

Request read_counters(uint16_t lid, uint8_t port, bool wide) {
    return performance(lid, wide ? Attribute::port_counters_extended : Attribute::port_counters, port);
}

Request reset_error_counters(uint16_t lid, uint8_t port, bool wide, bool xmit_wait) {
    Request request = read_counters(lid, port, wide);
    request.reset = kErrorCounterBits | (xmit_wait ? kXmitWaitBit : 0);
    return request;
}

Packet encode(const Request& request, uint32_t transaction, uint64_t m_key) {
    Packet packet{};
    put(packet, header::base_version, 1);
    put(packet, header::kind, static_cast<uint8_t>(request.kind));
    put(packet, header::class_version, version_of(request.kind));
    put(packet, header::method, request.reset != 0 ? kSet : kGet);
    put(packet, header::transaction, transaction);
    put(packet, header::attribute, static_cast<uint16_t>(request.attribute));
    put(packet, header::modifier, request.modifier);
    if (request.kind == Class::directed) {
        if (request.path.size() > kMaxHops) throw std::length_error("a directed route has too many hops");
        put(packet, header::hops, request.path.size());
        put(packet, header::m_key, m_key);
        put(packet, header::source_lid, 0xffff);
        put(packet, header::destination_lid, 0xffff);
        std::ranges::copy(request.path, packet.begin() + header::kFirstHopByte);
        return packet;
    }
    if (request.kind != Class::performance) {
        std::copy_n(request.body.begin(), std::min(request.body.size(), packet.size() - kHeaderBytes),
                    packet.begin() + kHeaderBytes);
        return packet;
    }
    put(packet, header::port_select, request.port);
    if (request.attribute == Attribute::port_counters_extended) {
        put(packet, header::extended_counter_select_2, request.reset);
    } else {
        put(packet, header::counter_select, request.reset & kErrorCounterBits);
        put(packet, header::counter_select_2, (request.reset & kXmitWaitBit) != 0 ? 1 : 0);
    }
    return packet;
}

uint32_t transaction_of(const Packet& packet) { return get(packet, header::transaction); }

Status judge(const Request& request, const Packet& reply) {
    constexpr uint64_t kBusy = 1;
    if (get(reply, header::kind) != static_cast<uint8_t>(request.kind) || get(reply, header::method) != kResponse) {
        return Status::lost;
    }
    // Before the attribute, which a redirection replaces.
    if (const uint64_t status = get(reply, header::status); status != 0) {
        return (status & kBusy) != 0 ? Status::lost : Status::refused;
    }
    const bool same_subject = request.kind != Class::performance
                                  ? get(reply, header::modifier) == request.modifier
                                  : request.port == 0 || get(reply, header::port_select) == request.port;
    const bool same_attribute = get(reply, header::attribute) == static_cast<uint16_t>(request.attribute);
    return same_subject && same_attribute ? Status::answered : Status::lost;
}

std::optional<NodeInfo> node_info(Payload payload) {
    const auto kind = numbered(get(payload, {16, 8}), NodeKind::router);
    if (!kind) return std::nullopt;
    const NodeInfo info{.kind = *kind,
                        .port_count = static_cast<uint8_t>(get(payload, {24, 8})),
                        .entry_port = static_cast<uint8_t>(get(payload, {288, 8})),
                        .guid = {get(payload, {96, 64})},
                        .system_guid = {get(payload, {32, 64})},
                        .port_guid = {get(payload, {160, 64})},
                        .vendor_id = static_cast<uint32_t>(get(payload, {296, 24})),
                        .device_id = static_cast<uint16_t>(get(payload, {240, 16})),
                        .pkey_slots = static_cast<uint16_t>(get(payload, {224, 16}))};
    if (info.port_count == 0 || info.port_count == kAllPorts || info.entry_port > info.port_count) return std::nullopt;
    if (info.entry_port == 0 && info.kind != NodeKind::switch_node) return std::nullopt;
    return info;
}

std::string description(Payload payload) {
    const auto text = payload.first<64>();
    return {text.begin(), std::ranges::find(text, 0)};
}

Capabilities capabilities(Payload port_info) {
    const uint64_t mask = get(port_info, {160, 32});
    const uint64_t mask_2 = (mask & 0x8000) != 0 ? get(port_info, {480, 16}) : 0;
    const bool extended = (mask & 0x4000) != 0;
    return {.runs_manager = (mask & 0x2) != 0,
            .extended_speeds = extended,
            .extended_speeds_2 = extended && (mask_2 & 0x0800) != 0};
}

void read_address(Payload port_info, Port& port) {
    const auto lid = static_cast<uint16_t>(get(port_info, {128, 16}));
    const bool unicast = lid != 0 && lid < 0xc000;  // a port that no manager has seen has 0 or 0xffff
    port.lid = unicast ? std::optional(lid) : std::nullopt;
    port.lmc = static_cast<uint8_t>(get(port_info, {277, 3}));
}

void read_link(Payload port_info, Capabilities has, Port& port) {
    port.state = numbered(get(port_info, {260, 4}), PortState::active);
    port.physical_state = numbered(get(port_info, {264, 4}), PhysicalState::phy_test);
    if (port.number == 0) return;  // a switch's own port has no cable

    port.enforces_pkeys = get(port_info, {348, 2}) != 0;
    port.supported = {set_of(get(port_info, {240, 8}), kLanes), set_of(get(port_info, {256, 4}), kBaseSpeeds)};
    port.enabled = {set_of(get(port_info, {232, 8}), kLanes), set_of(get(port_info, {284, 4}), kBaseSpeeds)};
    if (has.extended_speeds) {
        constexpr uint64_t kNoneEnabled = 30;
        port.supported.speeds |= set_of(get(port_info, {500, 4}), kExtendedSpeeds);
        if (const uint64_t enabled = get(port_info, {507, 5}); enabled != kNoneEnabled) {
            port.enabled.speeds |= set_of(enabled, kExtendedSpeeds);
        }
    }
    if (has.extended_speeds_2) {
        port.supported.speeds |= set_of(get(port_info, {451, 2}), kExtendedSpeeds2);
        port.enabled.speeds |= set_of(get(port_info, {453, 3}), kExtendedSpeeds2);
    }
    // Without a link these fields hold leftovers.
    const bool up = port.physical_state == PhysicalState::link_up;
    port.lanes = up ? one_of(get(port_info, {248, 8}), kLanes) : std::nullopt;
    port.speed = up ? active_speed(port_info, has) : std::nullopt;
}

bool may_run_fdr10(const Node& node, const Port& port) {
    if (port.speed != Speed::qdr) return false;
    const uint16_t id = node.device_id.value_or(0);
    if (node.vendor_id == kBull) return id >> 8 == 0x1b;
    // ConnectX-3 to ConnectX-6, BlueField, and SwitchX to Quantum. Resellers change only the vendor's id.
    return (id >= 0x1003 && id <= 0x101b) || id == 0xa2d2 || (id >= 0xc738 && id <= 0xc73b) || id == 0xc839 ||
           id == 0xcb20 || id == 0xcf08 || id == 0xcf09 || id == 0xd2f0;
}

void read_fdr10(Payload mellanox_port_info, Port& port) {
    port.supported.speeds |= set_of(get(mellanox_port_info, {56, 8}), kMellanoxSpeeds);
    port.enabled.speeds |= set_of(get(mellanox_port_info, {88, 8}), kMellanoxSpeeds);
    if (get(mellanox_port_info, {127, 1}) != 0) port.speed = Speed::fdr10;
}

bool may_tell_firmware(const Node& node) { return node.vendor_id == kMellanox; }

std::optional<std::string> firmware(Payload mellanox_general_info) {
    // Numbers above 255 are only in the later, wider fields. Old firmware leaves those empty.
    for (const BitField major : {BitField{288, 32}, BitField{8, 8}}) {
        const auto part = [&](unsigned index) {
            return get(mellanox_general_info, {major.offset + index * major.width, major.width});
        };
        if ((part(0) | part(1) | part(2)) == 0) continue;
        const std::string last = std::to_string(part(2));
        return cat(part(0), ".", part(1), ".", std::string(4 - std::min<size_t>(last.size(), 4), '0'), last);
    }
    return std::nullopt;
}

std::vector<uint16_t> pkeys(Payload block) {
    std::vector<uint16_t> keys;
    for (unsigned slot = 0; slot < kPkeysPerBlock; ++slot) {
        const auto key = static_cast<uint16_t>(get(block, {slot * 16, 16}));
        if ((key & 0x7fff) != 0) keys.push_back(key);
    }
    return keys;
}

std::optional<Manager> manager(Payload sm_info, PortRef port) {
    const auto state = numbered(get(sm_info, {164, 4}) + 1, ManagerState::master);
    if (!state) return std::nullopt;
    return Manager{port, {get(sm_info, {0, 64})}, static_cast<uint8_t>(get(sm_info, {160, 4})), *state};
}

uint16_t highest_forwarded_lid(Payload switch_info) { return get(switch_info, {48, 16}); }

bool has_enhanced_port_0(Payload switch_info) { return get(switch_info, {132, 1}) != 0; }

CounterSupport counter_support(Payload class_port_info) {
    const uint64_t mask = get(class_port_info, {16, 16});
    return {.all_ports = (mask & 0x0100) != 0,
            .wide = (get(class_port_info, {32, 27}) & 0x2) != 0,
            .xmit_wait = (mask & 0x1000) != 0};
}

CounterSample counters(Payload payload, bool wide) {
    CounterSample sample{.wide = wide};
    for (unsigned index = 0; index < kCounterCount; ++index) {
        sample.values[index] =
            get(payload, wide ? BitField{kFirstWideCounter + index * 64, 64} : kNarrowCounters[index]);
    }
    return sample;
}

}  // namespace ibkit::fabric::mad
