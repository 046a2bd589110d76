#pragma once

#include "performance/analysis.h"

// When bad readings set one part apart from all others.
namespace ibkit::performance {

// Finds what each bad reading leaves open, and the ports, cables and uplinks that are confirmed faulty.
void weigh_evidence(Analysis& analysis);

// Whether `part` did well before, and all its bad readings have `suspect` or another likelier cause in them.
bool is_bystander(const Analysis& analysis, Part part, const Reading& reading, Part suspect);

// Whether these bad readings are too many to be chance, or to come from sharing a link.
bool is_repeated(const Analysis& analysis, const Readings& readings);

// Whether so many faults in other parts than `spared` could explain all the readings. A port or cable counts even if it
// is cleared, for its fault may come and go.
bool can_explain(const Testbed& testbed, const Readings& readings, int faults, Part spared);

}  // namespace ibkit::performance
