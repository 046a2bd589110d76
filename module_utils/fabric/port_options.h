#pragma once

#include "fabric/mad/scanner.h"
#include "options/ib_fabric.h"
#include "options/rollout.h"

namespace ibkit::fabric {

// `option` is for errors. YAML reads a GUID without quotes as a number, which is taken too.
Guid read_guid(const std::string& option, const nlohmann::json& value);
// The options device, port, guid and m_key, by which a module reaches the fabric, and its exclusions.
ScanSettings read_port_options(const IbFabricOptions& options, bool check_mode);
ScanSettings read_port_options(const RolloutOptions& options, bool check_mode);

}  // namespace ibkit::fabric
