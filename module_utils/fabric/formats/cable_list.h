#pragma once

#include "fabric/names.h"

// CSV with a row for each cable. sheets.h reads it back.
namespace ibkit::fabric {

// No cell is one that a spreadsheet would take for a formula.
std::string render_cable_list(const Topology& topology, const Names& names);

// Bytes as a cell of CSV that a spreadsheet shows as text. Without separators and quotes it stays one cell, whichever
// separator the spreadsheet expects.
std::string as_cell(const std::string& name);

}  // namespace ibkit::fabric
