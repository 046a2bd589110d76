#pragma once

#include "ansible/options.h"
#include "opensm/opensm.h"

namespace ibkit::opensm {

// Throws on all that is wrong with the module's options, as far as that can be told without OpenSM.
Settings read_settings(const Options& options);
std::vector<rdma::Guid> read_guids(const Options& options, const char* name);

}  // namespace ibkit::opensm
