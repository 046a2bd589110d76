#pragma once

#include <functional>

#include "rdma/devices.h"
#include "system/descriptor.h"
#include "system/host.h"

// A multi-plane port, as of ConnectX-8, sends no subnet MADs itself. A second device of the type SMI does, which has a
// port for each plane, and no verbs or counters. It lasts until the driver is unloaded.
namespace ibkit::rdma {

// Asks the kernel, as `rdma dev add NAME type SMI parent PARENT` does. Gives 0, or the errno.
using AddSmiDevice = std::function<int(const std::string& name, const std::string& parent)>;
int add_smi_device(const std::string& name, const std::string& parent);

// A device appears in sysfs piece by piece. While this is held, no other run is making one.
[[nodiscard]] Descriptor lock_smi_devices(const Host& host);

// The name of the parent's SMI device, which is made unless it is there. Never call it in check mode, where
// Device::may_have_planes is the prediction. Empty if the driver says that the port has no planes.
std::optional<std::string> make_smi_device(const Host& host, const Device& parent,
                                           const AddSmiDevice& add = add_smi_device);

}  // namespace ibkit::rdma
