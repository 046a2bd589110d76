#pragma once

#include "fabric/topology.h"

// ibdiagnet2.db_csv, of which the sections NODES, PORTS and LINKS are read.
namespace ibkit::fabric {

bool has_db_csv_sections(std::string_view text);
// `file` is for errors.
Topology parse_db_csv(std::string_view text, const std::string& file);

}  // namespace ibkit::fabric
