#pragma once

#include "system/host.h"

namespace ibkit::fabric {

// The text of a file as people save it: gzipped, UTF-16, with a BOM, any line ends or a terminal's colours. Bytes that
// are no UTF-8 stay as they are, since a node's description may hold any. `option` is for errors.
std::string read_saved_text(const Host& host, const std::string& option, const std::string& path);

}  // namespace ibkit::fabric
