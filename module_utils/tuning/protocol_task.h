#pragma once

#include "options/ib_tuning.h"
#include "tuning/host_tuning.h"

namespace ibkit::tuning {

std::vector<ProtocolRequest> read_protocols(const IbTuningOptions& options);

// Switches the ports, and asks for a reboot if that takes one. It changes nothing if `rest` would be refused.
void converge_protocols(Task& task, const IbTuningOptions& options, const std::vector<ProtocolWish>& wishes,
                        const HostTuning& rest);

}  // namespace ibkit::tuning
