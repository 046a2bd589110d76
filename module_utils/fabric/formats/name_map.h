#pragma once

#include "fabric/names.h"

namespace ibkit::fabric {

// Lines of a GUID and a name, as infiniband-diags read them or a spreadsheet saves them. `file` is for errors.
NameMap parse_name_map(std::string_view text, const std::string& file);

}  // namespace ibkit::fabric
