#pragma once

#include "fabric/formats/topology_file.h"

// Finds the tables of a CSV file, or of a workbook, and has each read by its format.
namespace ibkit::fabric {

// As the playbooks hand it over: CSV in which a line "#sheet: NAME" starts each sheet.
bool is_workbook_text(std::string_view text);
// Empty if the text has no table of cables. `file` is for errors.
std::optional<TopologyFile> parse_sheets(std::string_view text, const std::string& file);

}  // namespace ibkit::fabric
