#pragma once

#include "options/ib_sriov.h"
#include "sriov/request.h"

namespace ibkit::sriov {

std::vector<PortRequest> read_requests(const IbSriovOptions& options);
// Empty if the GUIDs are derived from each port's own.
std::optional<GuidPrefix> read_guid_prefix(const IbSriovOptions& options);
// The options that bring these ports' VFs back at boot, as text. Empty if there are no VFs.
std::optional<std::string> boot_arguments(const IbSriovOptions& options, const std::vector<Port>& ports);

}  // namespace ibkit::sriov
