#pragma once

#include "ansible/task.h"
#include "opensm/opensm.h"

namespace ibkit::opensm {

// Installs the package if it is missing, and keeps its service from starting.
void install_opensm(Task& task);

// Loads ib_umad, and makes the SMI devices of the ports that OpenSM may get. Check mode cannot tell what comes after
// such a device, and throws MissingTool.
void prepare_ports(Task& task, const Settings& settings);

}  // namespace ibkit::opensm
