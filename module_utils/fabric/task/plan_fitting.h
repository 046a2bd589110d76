#pragma once

#include "fabric/task/inputs.h"

namespace ibkit::fabric {

// Makes `inputs.plan` of `inputs.cables`, now that the switches' models are known. Throws on a label that stays
// unclear.
void fit_plan(Inputs& inputs, const NamedFabric& fabric, bool one_of_several);

}  // namespace ibkit::fabric
