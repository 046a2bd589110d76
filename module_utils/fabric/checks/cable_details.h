#pragma once

#include "fabric/physical/error_rates.h"
#include "fabric/physical/mstlink.h"

// Judges what was read of the cables. From HDR on, error correction hides a bad one from the ports' counters.
namespace ibkit::fabric {

// Adds what is known of each cable to the findings about it, or else makes new ones, and sets each end's judged rate.
// After the other checks. `max_ber` replaces the limits of each generation, and `since` may be null.
void check_cables(Assessment& assessment, PhysicalLayer& layer, std::optional<double> max_ber,
                  const EarlierCounts* since);

// Those with findings first, then by their error rates.
std::vector<const CableEnd*> worst_ends(const Assessment& assessment, const std::vector<CableEnd>& ends, size_t most);

}  // namespace ibkit::fabric
