#pragma once

#include "fabric/formats/cable_plan.h"
#include "fabric/formats/saved_text.h"

namespace ibkit::fabric {

// A workbook's sheet without a table. One line can take the place of its rows, and gives the same findings.
struct UnusedSheet {
    size_t number;  // from 1
    std::string stand_in;
};

struct TopologyFile {
    Topology topology;                // of a file that has the ports' numbers
    std::optional<CablePlan> cables;  // in its place, of one that has labels
    Strings unread;                   // a sentence for each part that is missing or was left out, with what to do
    Strings read_as;                  // a sentence for each table: its format, and which column was taken for what
    Strings warnings;
    std::vector<UnusedSheet> unused_sheets;
};

// Any of the formats in docs/plans.md, told apart by content. `file` is for errors.
TopologyFile parse_topology(std::string_view text, const std::string& file);

}  // namespace ibkit::fabric
