#pragma once

#include "fabric/topology.h"
#include "system/host.h"

namespace ibkit::fabric {

struct TopologyFile {
    Topology topology;
    Strings truncation_signs;  // too weak to refuse the file for
};

// A snapshot, the output of ibnetdiscover or a cable list, told apart by content. `file` is for errors.
TopologyFile parse_topology(std::string_view text, const std::string& file);

// The text of a file as people save it: gzipped, UTF-16, with a BOM, any line ends or a terminal's colours.
// `option` is for errors.
std::string read_saved_text(const Host& host, const std::string& option, const std::string& path);

}  // namespace ibkit::fabric
