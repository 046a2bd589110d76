#pragma once

#include "ansible/json.h"
#include "rdma/devices.h"

namespace ibkit::facts {

// The fact `devices`.
Json describe_devices(const Files& files, const std::vector<rdma::Device>& devices, bool with_counters);

}  // namespace ibkit::facts
