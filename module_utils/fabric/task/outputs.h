#pragma once

#include "ansible/task.h"
#include "fabric/checks/cable_details.h"
#include "fabric/mad/scanner.h"
#include "options/ib_fabric.h"

namespace ibkit::fabric {

// Gives the ports that did not confirm it. The others are zero in the snapshot, for the next run to count from there.
// `chips` is the fabric before its planes were folded, if it has any.
Strings reset_counters(Task& task, const ScanSettings& settings, NamedFabric& fabric,
                       std::optional<NamedFabric>& chips);

// The snapshot, the cable list, the inventory and the topology file, as far as the options name them.
void write_files(Task& task, const IbFabricOptions& options, const Assessment& assessment,
                 const std::vector<CableEnd>& cables);

}  // namespace ibkit::fabric
