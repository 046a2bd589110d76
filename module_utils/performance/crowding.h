#pragma once

#include "performance/analysis.h"

namespace ibkit::performance {

// Tells each reading whether it shared a link with another of its round.
void find_crowding(Analysis& analysis);

}  // namespace ibkit::performance
