#pragma once

#include "performance/analysis.h"

namespace ibkit::performance {

// Once the journal is long, keeps a few trials for each port and cable: those that clear it, and those that speak most
// against it. The others are only counted. So a call costs the same however many rounds came before it.
void summarise(Journal& journal, const Testbed& testbed, const Limits& limits);

}  // namespace ibkit::performance
