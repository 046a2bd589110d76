#include "fabric/physical/registers.h"

#include <cmath>

#include "fabric/mad/bit_fields.h"
#include "fabric/untrusted_text.h"

namespace ibkit::fabric::registers {
namespace {
using mad::Packet;

// In a MAD, after the vendor key and the block's number. Block 0 holds all that we read.
constexpr unsigned kRegister = 36;
constexpr unsigned kPage = kRegister + 8;  // of PPCNT and PDDR, after their index
constexpr unsigned kModuleLanes = 8;

// As mstflint's register files give a field: the byte of its word, its lowest bit there, and its width.
uint32_t bits_at(const Packet& reply, unsigned word, unsigned lowest, unsigned width) {
    return mad::get(reply, {word * 8 + 32 - lowest - width, width});
}

uint64_t count_at(const Packet& reply, unsigned word) { return mad::get(reply, {word * 8, 64}); }

std::optional<double> rate_at(const Packet& reply, unsigned word) {
    constexpr uint32_t kNoErrors = 255;
    const uint32_t coefficient = bits_at(reply, word, 0, 4);
    const uint32_t magnitude = bits_at(reply, word, 8, 8);
    if (magnitude == 0) return std::nullopt;
    return magnitude == kNoErrors ? 0 : parse_decimal(cat(coefficient, "e-", magnitude));
}

// An EEPROM that is blank reads as 0xff.
std::optional<std::string> text_at(const Packet& reply, unsigned start) {
    const auto bytes = std::span(reply).subspan(start, 16);
    const std::string text = trim(std::string(bytes.begin(), std::ranges::find(bytes, 0)));
    return text.find_first_not_of('\xff') == std::string::npos ? std::nullopt : std::optional(printable(text));
}

std::optional<float> celsius(uint32_t value, float steps) {
    return value == 0 ? std::nullopt : std::optional(static_cast<float>(static_cast<int16_t>(value)) / steps);
}

std::optional<float> length_of(const Packet& reply) {
    constexpr std::array kCmisForms{5U, 6U, 7U, 8U, 10U};
    constexpr std::array kSteps{0.1F, 1.0F, 10.0F, 100.0F};
    const uint32_t code = bits_at(reply, kPage + 0x4, 16, 8);
    const bool is_cmis = std::ranges::count(kCmisForms, bits_at(reply, kPage + 0x4, 8, 8)) > 0;
    const float length = is_cmis ? static_cast<float>(code & 0x3f) * kSteps.at(code >> 6) : static_cast<float>(code);
    return length > 0 ? std::optional(length) : std::nullopt;
}

uint32_t power_at(const Packet& reply, unsigned first, unsigned lane) {
    return mad::get(reply, {(first + 2 * lane) * 8, 16});
}

// Old firmware gives whole dBm, whatever it is asked for. No module's high limit is below 50 µW, or above 50 dBm.
bool is_in_microwatts(const Packet& reply) {
    const auto is_like = [](uint32_t power) { return power > 50 && power <= INT16_MAX; };
    bool found = is_like(bits_at(reply, kPage + 0x88, 16, 16));
    for (unsigned lane = 0; lane < 2 * kModuleLanes; ++lane) found |= is_like(power_at(reply, kPage + 0x50, lane));
    return found;
}

Light light_at(const Packet& reply, unsigned first, unsigned limits) {
    const bool is_fine = is_in_microwatts(reply);
    // In whole dBm, 0 is a usual reading of a module that has limits.
    const bool zero_is_unknown = is_fine || bits_at(reply, limits, 0, 32) == 0;
    const auto dbm = [=](uint32_t power) -> std::optional<float> {
        if (power == 0 && zero_is_unknown) return std::nullopt;
        return is_fine ? 10 * std::log10(static_cast<float>(power) / 1000) : static_cast<int16_t>(power);
    };
    const auto limit = [&](unsigned lowest_bit) {
        const uint32_t power = bits_at(reply, limits, lowest_bit, 16);
        return power == 0 ? std::nullopt : dbm(power);
    };
    Light light{{}, limit(0), limit(16)};
    for (unsigned lane = 0; lane < kModuleLanes; ++lane) light.lanes.push_back(dbm(power_at(reply, first, lane)));
    if (std::ranges::count(light.lanes, std::optional<float>()) == kModuleLanes) return {};
    return light;
}

struct Reason {
    uint16_t first, last;
    const char* words;
};

std::string in_words(uint32_t code, std::span<const Reason> reasons) {
    for (const Reason& reason : reasons) {
        if (code >= reason.first && code <= reason.last) return reason.words;
    }
    return cat("code ", code, ", which mstlink explains");
}

}  // namespace

mad::Request request(uint16_t lid, Query query) {
    constexpr uint16_t kPpcnt = 0x5008, kPddr = 0x5031;
    constexpr uint32_t kInMicrowatts = 1U << 29;
    struct Layout {
        uint16_t id;
        uint8_t group = 0;
        uint32_t page = 0;
    };
    // By Page.
    static constexpr std::array<Layout, 12> kLayouts{{{0},
                                                      {kPpcnt, 0x16},
                                                      {kPpcnt, 0x12},
                                                      {kPddr, 0, 1},
                                                      {kPddr, 0, 3 | kInMicrowatts},
                                                      {kPddr, 0, 6},
                                                      {0x5002},
                                                      {0x500a},
                                                      {0x900a},
                                                      {0x9001},
                                                      {0x9007},
                                                      {0x900d}}};
    const Layout& layout = kLayouts.at(static_cast<size_t>(query.page));
    const uint32_t port =
        (query.port & 0xffU) << 16 | (query.is_ib_number ? 1U << 14 : 0) | (query.port >> 8 & 3U) << 12;
    constexpr unsigned kIndex = kRegister - mad::kHeaderBytes;
    std::vector<uint8_t> body(kIndex + 8);
    mad::put(body, {kIndex * 8, 32}, port | layout.group);
    mad::put(body, {kIndex * 8 + 32, 32}, layout.page);
    return {.kind = mad::Class::vendor,
            .attribute = layout.id == 0 ? mad::Attribute::vendor_general_info : mad::Attribute::vendor_register,
            .modifier = layout.id,
            .path = {},
            .lid = lid,
            .body = std::move(body)};
}

bool says_bad_parameter(const Packet& reply) {
    constexpr uint32_t kBadParameter = 28;
    return bits_at(reply, 4, 16, 16) == kBadParameter;
}

// To another vendor's device, the same class and attribute may mean anything.
bool may_have_registers(const Node& node) { return mad::may_tell_firmware(node); }

bool has_registers(const Packet& capabilities) { return bits_at(capabilities, 160, 20, 1) != 0; }

void read_error_counts(const Packet& reply, CableEnd& end) {
    if (const uint64_t milliseconds = count_at(reply, kPage)) end.seconds = static_cast<float>(milliseconds) / 1000;
    if (const uint64_t bits = count_at(reply, kPage + 0x08))
        end.counts = {bits, count_at(reply, kPage + 0x10), count_at(reply, kPage + 0x7c)};
    end.raw_ber = rate_at(reply, kPage + 0x60);
    end.effective_ber = rate_at(reply, kPage + 0x64);
    end.symbol_ber = rate_at(reply, kPage + 0x68);
}

uint32_t link_downs(const Packet& reply) { return bits_at(reply, kPage + 0xc0, 0, 32); }

void read_plug(const Packet& reply, CableEnd& end) {
    constexpr uint32_t kUnplugged = 4;
    const uint32_t type = bits_at(reply, kPage + 0x4, 28, 4);
    if (type == kUnplugged) return;
    if (type > 0 && type < kUnplugged) end.type = static_cast<PlugType>(type - 1);
    end.vendor = text_at(reply, kPage + 0x14);
    end.part_number = text_at(reply, kPage + 0x24);
    end.serial_number = text_at(reply, kPage + 0x3c);
    end.length_m = length_of(reply);
    if (end.type == PlugType::passive_copper) return;  // it has no sensors, so the rest is leftovers
    if (const uint32_t version = bits_at(reply, kPage + 0x38, 0, 32))
        end.firmware = cat(version >> 24, ".", version >> 16 & 0xff, ".", version & 0xffff);
    end.temperature = celsius(bits_at(reply, kPage + 0x4c, 16, 16), 256);
    end.highest_temperature = celsius(bits_at(reply, kPage + 0x80, 16, 16), 256);
    end.received = light_at(reply, kPage + 0x50, kPage + 0x88);
    end.sent = light_at(reply, kPage + 0x60, kPage + 0x8c);
}

void keep_own_lanes(const Packet& lanes, uint8_t active, Light& received, Light& sent) {
    const uint32_t width = std::min({bits_at(lanes, kRegister, 0, 8), uint32_t{active}, kModuleLanes});
    const auto keep = [&](Light& light, unsigned lowest_bit) {
        if (light.lanes.empty()) return;
        std::vector<std::optional<float>> own(width);
        for (unsigned lane = 0; lane < width; ++lane) {
            const uint32_t of_module = bits_at(lanes, kRegister + 4 + 4 * lane, lowest_bit, 4);
            if (of_module < light.lanes.size()) own[lane] = light.lanes[of_module];
        }
        light.lanes = std::move(own);
    };
    const bool directions_differ = bits_at(lanes, kRegister, 31, 1) != 0;
    keep(received, directions_differ ? 24 : 16);
    keep(sent, 16);
}

uint16_t ib_number(const Packet& port_number) { return bits_at(port_number, kRegister, 0, 10); }

std::string why_down(const Packet& reply) {
    static constexpr auto kReasons = std::to_array<Reason>({{0, 0, ""},
                                                            {1, 1, "a command closed the port"},
                                                            {2, 4, "the negotiation fails"},
                                                            {5, 8, "the training fails"},
                                                            {15, 15, "the signal is bad"},
                                                            {17, 17, "the signal is bad"},
                                                            {57, 57, "there is no signal"},
                                                            {70, 70, "the error rate is too high"},
                                                            {128, 128, ""},
                                                            {1023, 1023, ""},
                                                            {1024, 1024, "the cable is unplugged"},
                                                            {1029, 1029, "the cable is not supported"},
                                                            {1030, 1030, "the plug is too hot"},
                                                            {1031, 1031, "the cable is shorted"},
                                                            {1032, 1032, "the plug needs too much power"}});
    return in_words(bits_at(reply, kPage + 0x4, 0, 16), kReasons);
}

std::string why_last_down(const Packet& reply) {
    static constexpr auto kReasons = std::to_array<Reason>({{0, 1, ""},
                                                            {2, 2, "the error rate was too high"},
                                                            {3, 6, "the receiver lost its lock on the signal"},
                                                            {10, 10, "retransmission timed out"},
                                                            {15, 18, "a command took it down"},
                                                            {22, 22, "a command took it down"},
                                                            {23, 23, "the cable was unplugged"},
                                                            {25, 25, "the plug was too hot"},
                                                            {28, 30, "the error rate was too high"},
                                                            {32, 34, "the other end was shut down"},
                                                            {35, 35, "the other end was too hot"},
                                                            {37, 37, "the other end was reset"}});
    return in_words(bits_at(reply, kPage + 0x4, 0, 8), kReasons);
}

void read_temperature(const Packet& reply, SwitchHealth& health) {
    health.temperature = celsius(bits_at(reply, kRegister + 0x4, 0, 16), 8);
    health.highest_temperature = celsius(bits_at(reply, kRegister + 0xc, 0, 16), 8);
}

uint16_t fans(const Packet& reply) { return bits_at(reply, kRegister + 0x4, 16, 16); }

void read_fan_alarms(const Packet& reply, uint16_t fans, SwitchHealth& health) {
    health.slow_fans = bits_at(reply, kRegister, 16, 16) & fans;
    health.fast_fans = bits_at(reply, kRegister + 0x4, 16, 16) & fans;
}

// NVIDIA does not publish this layout. It is the one that ibswinfo worked out.
std::vector<Supply> supplies(const Packet& reply) {
    std::vector<Supply> found;
    for (const unsigned start : {kRegister, kRegister + 0x50}) {
        const uint32_t fan = bits_at(reply, start + 4, 0, 4);
        found.push_back(bits_at(reply, start, 28, 4) != 5  ? Supply::absent
                        : bits_at(reply, start, 4, 4) != 1 ? Supply::unpowered
                        : fan == 2 || fan == 3             ? Supply::good
                                                           : Supply::fan_failed);
    }
    // A switch that answers has power, so this one lays the register out in another way.
    const bool runs = has_item(found, Supply::good) || has_item(found, Supply::fan_failed);
    return runs ? found : std::vector<Supply>();
}

}  // namespace ibkit::fabric::registers
