#pragma once

#include "rdma/devices.h"
#include "system/host.h"
#include "system/plan.h"

// The ports of this host that OpenSM can run on.
namespace ibkit::opensm {

struct LocalPort {
    std::string device;
    rdma::Port port;
    rdma::Guid guid;
    bool has_planes = false;        // OpenSM then works through its SMI device
    bool lacks_smi_device = false;  // it may have planes, which only making one tells

    bool has_link() const { return port.state && port.state != rdma::PortState::down; }
    bool can_manage() const { return port.may_send_smps || has_planes; }
    std::string text() const { return cat(device, " port ", port.number, " (", guid, ")"); }
};
std::vector<LocalPort> cluster_ports(const std::vector<rdma::Device>& devices);

// The named ports, or else all that have a link. Throws if there is none, or one is named that can never run OpenSM.
// With `lacks_smi_device`, a port gets the benefit of the doubt.
std::vector<LocalPort> eligible_ports(const std::vector<rdma::Device>& devices, const Strings& named);

// Has systemd make the port's SMI device anew before `unit` starts, or no longer.
void plan_smi_at_start(Plan& plan, const Files& files, const std::string& unit, const LocalPort& port);
void forget_smi_at_start(const Files& files, const std::string& unit);
inline constexpr const char* kOwnCopy = "/usr/local/libexec/ibkit/ib_opensm";

}  // namespace ibkit::opensm
