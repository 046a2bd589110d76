#pragma once

#include <string>

namespace ibkit {

inline constexpr int kMostSoakMinutes = 4320;

// What a soak has loaded, on all fabrics together.
struct SoakFigures {
    double minutes = 0;  // in which flows ran
    size_t cables = 0;
    size_t routed_cables = 0;   // that routes between its hosts are known to use
    size_t loaded_cables = 0;   // of those
    size_t unknown_cables = 0;  // between switches, where no table tells the routes
    // Of the loaded cables whose counters were read: the fewest bits that one carried in a direction, and which.
    double least_bits = 0;
    std::string least_loaded = {};

    // No error in N bits shows a rate below 3/N, at 95% confidence. 0 if there is nothing to go by.
    double bit_error_rate() const { return least_bits > 0 ? 3 / least_bits : 0; }
};

}  // namespace ibkit
