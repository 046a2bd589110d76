#pragma once

#include "fabric/names.h"

namespace ibkit::fabric {

// As CSV, with a row for each cable end of `topology.physical`, which may be null.
std::string render_cable_inventory(const Topology& topology, const Names& names);

// "1.2e-14"
std::string scientific(double number);

}  // namespace ibkit::fabric
