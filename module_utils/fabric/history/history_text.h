#pragma once

#include "fabric/history/history.h"

// The history's file: a heading, a line for each link, and a checksum. docs/fabric.md describes it.
namespace ibkit::fabric {

inline constexpr std::string_view kHistoryHeading = "ibkit link history ";  // and the version

// Throws with the cause if the text is damaged.
History parse_history(std::string_view text);
std::string render_history(const History& history);
// The last line of a file that starts with `text`.
std::string seal_of_history(std::string_view text);

}  // namespace ibkit::fabric
