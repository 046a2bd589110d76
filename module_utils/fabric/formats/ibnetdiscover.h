#pragma once

#include "fabric/topology.h"

// The two formats of ibnetdiscover. Lines around its output, such as prompts, are passed over. `file` is for errors.
namespace ibkit::fabric {

bool has_node_records(std::string_view text);
Topology parse_node_records(std::string_view text, const std::string& file);
// ibsim loads this too. As from ibnetdiscover, a description's unprintable bytes become blanks.
std::string render_node_records(const Topology& topology);

// With -p: a line for each port. Adds to `unread` if lines seem to have been left out.
bool has_port_lines(std::string_view text);
Topology parse_port_lines(std::string_view text, const std::string& file, Strings& unread);

}  // namespace ibkit::fabric
