#pragma once

#include "fabric/names.h"

// CSV with a row for each cable.
namespace ibkit::fabric {

// Empty if the text is no such list. `file` is for errors.
std::optional<Topology> parse_cable_list(std::string_view text, const std::string& file);
// No cell is one that a spreadsheet would take for a formula.
std::string render_cable_list(const Topology& topology, const Names& names);

}  // namespace ibkit::fabric
