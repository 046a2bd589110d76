#pragma once

#include "fabric/topology.h"
#include "results/enum_names.h"

// The words for a topology's values, in files, options and messages.
namespace ibkit::fabric {

// clang-format off
constexpr auto names_of(NodeKind /*type*/) { return std::array{"adapter", "switch", "router"}; }
constexpr auto names_of(PortState /*type*/) { return std::array{"down", "init", "armed", "active"}; }
constexpr auto names_of(ManagerState /*type*/) { return std::array{"inactive", "discovering", "standby", "master"}; }
constexpr auto names_of(Speed /*type*/) {
    return std::array{"SDR", "DDR", "QDR", "FDR10", "FDR", "EDR", "HDR", "NDR", "XDR"};
}
constexpr auto names_of(PhysicalState /*type*/) {
    return std::array{"sleep", "polling", "disabled", "training", "link_up", "error_recovery", "phy_test"};
}
constexpr auto names_of(Counter /*type*/) {
    return std::array{"symbol_error", "link_error_recovery", "link_downed", "port_rcv_errors",
                      "port_rcv_remote_physical_errors", "port_rcv_switch_relay_errors", "port_xmit_discards",
                      "port_xmit_constraint_errors", "port_rcv_constraint_errors", "local_link_integrity_errors",
                      "excessive_buffer_overrun_errors", "VL15_dropped", "port_xmit_wait"};
}
// clang-format on

// What a lane is sold as, by Speed.
inline constexpr std::array kLaneGbps{2.5, 5.0, 10.0, 10.0, 14.0, 25.0, 50.0, 100.0, 200.0};
inline double lane_gbps(Speed speed) { return kLaneGbps.at(static_cast<size_t>(speed)); }

// "4x"
inline std::optional<uint8_t> parse_lanes(std::string_view text) {
    if (!text.ends_with('x') && !text.ends_with('X')) return std::nullopt;
    const int lanes = parse_integer<int>(text.substr(0, text.size() - 1)).value_or(0);
    if (lanes != 1 && lanes != 2 && lanes != 4 && lanes != 8 && lanes != 12) return std::nullopt;
    return static_cast<uint8_t>(lanes);
}

struct Rate {
    std::optional<uint8_t> lanes;
    std::optional<Speed> speed;

    static Rate of(const Port& port) { return {port.lanes, port.speed}; }
    // "4xHDR", or empty if nothing is known.
    std::string text() const { return cat(lanes ? cat(*lanes, "x") : "", speed ? name_of(*speed) : ""); }
    bool falls_short_of(const Rate& other) const {
        return (lanes && other.lanes && *lanes < *other.lanes) || (speed && other.speed && *speed < *other.speed);
    }
    auto operator<=>(const Rate&) const = default;
};

// As tools print a GUID: 0x and up to sixteen digits, or all sixteen with or without colons.
inline std::optional<Guid> parse_guid(std::string_view text) {
    if (!text.starts_with("0x") && !text.starts_with("0X")) return Guid::parse(text);
    const auto value = parse_integer<uint64_t>(text.substr(2), 16);
    return value ? std::optional(Guid{*value}) : std::nullopt;
}

}  // namespace ibkit::fabric
