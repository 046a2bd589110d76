#pragma once

#include "fabric/topology.h"

// What the devices tell of their links, plugs, fans and supplies. What is not known is empty.
namespace ibkit::fabric {

enum class PlugType : uint8_t { active_cable, transceiver, passive_copper };
constexpr auto names_of(PlugType /*type*/) { return std::array{"active cable", "transceiver", "passive copper"}; }

// Since the device last cleared them. Effective errors are left after FEC, and symbol errors after retransmission too.
struct ErrorCounts {
    uint64_t bits = 0, symbol_errors = 0, effective_errors = 0;
};

// Optical power, in dBm.
struct Light {
    std::vector<std::optional<float>> lanes;  // the port's own, of those that the module has
    std::optional<float> low, high;           // the module's alarm limits
};

// A port's plug, and the errors in what the port receives.
struct CableEnd {
    PortRef port;
    std::optional<PlugType> type;
    uint32_t link_downs = 0;                                                  // since the clearing, if it has errors
    std::optional<std::string> vendor, part_number, serial_number, firmware;  // safe to show
    std::optional<float> length_m, temperature, highest_temperature;
    Light received, sent;

    std::optional<float> seconds;                              // since the clearing
    std::optional<double> raw_ber, effective_ber, symbol_ber;  // the device's own averages over that time
    std::optional<ErrorCounts> counts, earlier_counts;         // the latter if the scan sampled twice
    std::optional<double> judged_ber, ber_limit;               // from check_cables

    bool has_plug() const { return type || part_number || serial_number; }
    bool has_rates() const { return counts || effective_ber || symbol_ber; }
};

enum class Supply : uint8_t { absent, good, unpowered, fan_failed };
constexpr auto names_of(Supply /*type*/) { return std::array{"absent", "good", "unpowered", "fan_failed"}; }

// Of a switch that has no management processor to watch it.
struct SwitchHealth {
    uint32_t node = 0;
    std::optional<float> temperature, highest_temperature;  // of the chip
    std::optional<uint16_t> slow_fans, fast_fans;           // a bit for each tachometer
    std::vector<Supply> supplies;
};

struct PhysicalLayer {
    std::vector<CableEnd> ends;  // by rising port
    std::vector<SwitchHealth> switches;

    const CableEnd* find(PortRef port) const {
        const auto found = std::ranges::lower_bound(ends, port, {}, &CableEnd::port);
        return found != ends.end() && found->port == port ? &*found : nullptr;
    }
    CableEnd* find(PortRef port) { return const_cast<CableEnd*>(std::as_const(*this).find(port)); }
    // After ends were added. Several readings of one port, as of a cable's planes, become one.
    void put_in_order();
};

inline bool has_link(const Port& port) { return port.peer || port.physical_state == PhysicalState::link_up; }

}  // namespace ibkit::fabric
