#pragma once

#include "options/ib_fabric.h"

namespace ibkit::fabric {

// With "~/" expanded.
std::optional<std::string> absolute_path(std::optional<std::string> path);

// Throws if a file to write is a folder, or one of the other files.
void refuse_overwriting(const IbFabricOptions& options);

}  // namespace ibkit::fabric
