#pragma once

#include "fabric/formats/cable_plan.h"
#include "system/host.h"

namespace ibkit::fabric {

struct TopologyFile {
    Topology topology;                // of a file that has the ports' numbers
    std::optional<CablePlan> cables;  // in its place, of one that has labels
    Strings truncation_signs;         // too weak to refuse the file for
    Strings read_as;                  // a sentence for each table: its format, and which column was taken for what
    Strings warnings;
};

// A snapshot, the output of ibnetdiscover or a cable list, told apart by content. `file` is for errors.
TopologyFile parse_topology(std::string_view text, const std::string& file);

// The text of a file as people save it: gzipped, UTF-16, with a BOM, any line ends or a terminal's colours.
// `option` is for errors.
std::string read_saved_text(const Host& host, const std::string& option, const std::string& path);

}  // namespace ibkit::fabric
