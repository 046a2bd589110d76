#pragma once

#include "fabric/formats/cable_plan.h"
#include "fabric/formats/saved_text.h"

namespace ibkit::fabric {

struct TopologyFile {
    Topology topology;                // of a file that has the ports' numbers
    std::optional<CablePlan> cables;  // in its place, of one that has labels
    Strings unread;                   // a sentence for each part that is missing or was left out, with what to do
    Strings read_as;                  // a sentence for each table: its format, and which column was taken for what
    Strings warnings;
};

// Any of the formats in docs/plans.md, told apart by content. `file` is for errors.
TopologyFile parse_topology(std::string_view text, const std::string& file);

}  // namespace ibkit::fabric
