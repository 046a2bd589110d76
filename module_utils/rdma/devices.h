#pragma once

#include <map>

#include "rdma/identifiers.h"
#include "system/files.h"

namespace ibkit::rdma {

enum class LinkLayer { infiniband, ethernet };
enum class PortState { down, init, armed, active };

std::string name_of(LinkLayer layer);
std::string name_of(PortState state);

struct LinkRate {
    double gbps = 0;
    std::optional<int> lanes;
    std::optional<std::string> speed;  // HDR

    static std::optional<LinkRate> parse(std::string_view text);
};

// Whatever could not be read is empty.
struct Port {
    int number = 0;
    std::optional<LinkLayer> link_layer;
    std::optional<PortState> state;
    std::optional<std::string> physical_state;  // linkup, polling, disabled
    std::optional<LinkRate> rate;
    std::optional<Guid> guid;
    std::optional<unsigned> lid, sm_lid;
    std::optional<std::string> interface;

    bool is_infiniband() const { return link_layer == LinkLayer::infiniband; }
};

struct PcieLink {
    std::optional<double> speed_gts, max_speed_gts;
    std::optional<int> width, max_width;
};

struct Device {
    std::string name;
    std::optional<PciAddress> pci_address;
    std::optional<std::string> psid, firmware_version, model, driver;
    std::optional<Guid> node_guid, system_guid;
    std::optional<int> numa_node;
    std::optional<PcieLink> pcie;
    bool is_virtual_function = false;
    std::vector<Port> ports;

    std::string text() const { return pci_address ? cat(name, " (", *pci_address, ")") : name; }
};

// A multi-plane adapter, as of ConnectX-8, has a second device for subnet management alone, with the same GUID. It has
// no verbs and no counters, and read_devices leaves it out.
inline bool is_plane_device(std::string_view name) { return name.starts_with("smi"); }

// `exclude` holds shell patterns for names or PCI addresses. No file of an excluded device is opened.
std::vector<Device> read_devices(const Files& files, const Strings& exclude = {});
bool is_excluded(const Device& device, const Strings& exclude);

struct Bridge {
    PciAddress address;
    PcieLink link;
};
// From the function's slot up to the processor's port.
std::vector<Bridge> read_bridges_above(const Files& files, const PciAddress& function);

using Counters = std::map<std::string, std::optional<uint64_t>>;
// These are apart from read_devices because each value is a command to the firmware.
Counters read_counters(const Files& files, const Device& device, const Port& port);
Counters read_hardware_counters(const Files& files, const Device& device, const Port& port);

// "mlx5_0 (0000:41:00.0), ...", for messages.
std::string list_physical_devices(const std::vector<Device>& devices);

}  // namespace ibkit::rdma
