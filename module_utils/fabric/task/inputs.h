#pragma once

#include "fabric/checks/counter_checks.h"
#include "options/ib_fabric.h"
#include "system/host.h"

namespace ibkit::fabric {

// The user's files, all read before the first packet is sent.
struct Inputs {
    Inputs(const Host& host, const IbFabricOptions& options);

    NameMap name_map;
    std::optional<Baseline> since;
    std::optional<NamedFabric> plan;
    bool plan_is_of_other_fabrics = false;
    std::optional<Topology> source;
    Strings truncation_signs;
};

}  // namespace ibkit::fabric
