#pragma once

#include "fabric/checks/assessment.h"
#include "fabric/mad/prober.h"
#include "fabric/partitions/wanted_keys.h"
#include "system/host.h"

namespace ibkit::fabric {

// Throws if there is no such file, or OpenSM would refuse it.
partitions::WantedKeys read_partition_config(const Host& host, const std::string& path);

// `topology` is the assessment's, and gets the tables that are read. `wanted` and `prober` may be null.
// Gives what was checked in full, for the snapshot: "partitions", and with `wanted` also "partition_config".
Strings check_partitions(Assessment& assessment, Topology& topology, const partitions::WantedKeys* wanted,
                         Prober* prober);

}  // namespace ibkit::fabric
