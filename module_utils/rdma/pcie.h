#pragma once

#include "rdma/identifiers.h"
#include "system/files.h"

// The PCIe tree, as sysfs shows it.
namespace ibkit::rdma {

std::string pci_folder(const PciAddress& address);
// An attribute such as vendor, device or class.
std::optional<unsigned> read_pci_id(const Files& files, const PciAddress& address, std::string_view name);

// What one end says of its link.
struct PcieLink {
    std::optional<double> speed_gts, max_speed_gts;
    std::optional<int> width, max_width;

    bool is_known() const { return speed_gts && max_speed_gts && width && max_width; }
};
PcieLink read_pcie_link(const Files& files, const std::string& folder);

struct Bridge {
    PciAddress address;
    PcieLink link;  // empty if the bridge has no real link, as in a virtual machine
};
// From the function's slot up to the processor's port. The first is the other end of the function's own link. The
// others come in pairs, each the two ends of one link: a switch's upstream port, and the port above it.
std::vector<Bridge> read_bridges_above(const Files& files, const PciAddress& function);

}  // namespace ibkit::rdma
