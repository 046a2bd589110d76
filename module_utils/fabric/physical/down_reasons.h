#pragma once

#include "fabric/checks/assessment.h"
#include "fabric/physical/reader.h"

namespace ibkit::fabric {

// Adds to the findings about a link what its ports say of why it is down, or last went down.
void add_down_reasons(Assessment& assessment, PhysicalReader& reader);

}  // namespace ibkit::fabric
