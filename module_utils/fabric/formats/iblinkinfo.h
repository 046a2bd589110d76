#pragma once

#include "fabric/topology.h"

// The output of iblinkinfo, with or without -l. Lines around it, such as prompts, are passed over.
namespace ibkit::fabric {

bool has_link_lines(std::string_view text);
// `file` is for errors.
Topology parse_link_lines(std::string_view text, const std::string& file);

}  // namespace ibkit::fabric
