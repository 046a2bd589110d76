#pragma once

#include "fabric/names.h"

// CSV with a row for each cable. sheets.h reads it back.
namespace ibkit::fabric {

// No cell is one that a spreadsheet would take for a formula.
std::string render_cable_list(const Topology& topology, const Names& names);

}  // namespace ibkit::fabric
