#pragma once

#include "fabric/formats/topology_file.h"

// The .topo files of ibdiagnet and ibdm: a line for each system, and below it one for each of its cables.
namespace ibkit::fabric {

bool has_topo_cables(std::string_view text);
// `file` is for errors.
TopologyFile parse_topo(std::string_view text, const std::string& file);

}  // namespace ibkit::fabric
