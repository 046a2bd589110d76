#pragma once

#include "options/ib_facts.h"
#include "rdma/devices.h"

namespace ibkit::facts {

// Reads the devices until the awaited links are up, or until the time is.
std::vector<rdma::Device> read_settled_devices(const Files& files, const IbFactsOptions& options);

}  // namespace ibkit::facts
