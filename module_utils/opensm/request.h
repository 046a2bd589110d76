#pragma once

#include "opensm/opensm.h"
#include "options/ib_opensm.h"

namespace ibkit::opensm {

// Throws on all that is wrong with the module's options, as far as that can be told without OpenSM.
Settings read_settings(const IbOpensmOptions& options);
Supervision read_supervision(const IbOpensmOptions& options);

}  // namespace ibkit::opensm
