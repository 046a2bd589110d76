#pragma once

#include <map>

#include "rdma/pcie.h"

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
    std::optional<Guid> subnet_prefix;
    // The one rule for whether a port is on one of the cluster's fabrics: it is an InfiniBand port of a physical
    // function that is the cluster's. Excluded devices and SMI devices are not even read.
    bool is_cluster_port = false;
    // It has no IsSMdisabled. That is set on VFs, on a BlueField's host side, and on multi-plane ports.
    bool may_send_smps = true;

    bool is_infiniband() const { return link_layer == LinkLayer::infiniband; }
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
    bool is_nvlink_bridge = false;
    bool is_other_fabric = false;           // not InfiniBand, whatever its link layer says
    bool may_have_planes = false;           // then make_smi_device is worth trying
    std::optional<std::string> smi_device;  // sends the subnet MADs of a multi-plane port

    // Whether its InfiniBand ports lead to the cluster. That also holds for a VF, whose port is no port of its own.
    bool is_on_cluster() const { return !is_nvlink_bridge && !is_other_fabric; }
    bool has_cluster_port() const;
    std::string text() const { return pci_address ? cat(name, " (", *pci_address, ")") : name; }
};

// `exclude` holds shell patterns for names or PCI addresses. No file of an excluded device is opened.
// SMI devices are left out too.
std::vector<Device> read_devices(const Files& files, const Strings& exclude = {});
bool is_excluded(const Device& device, const Strings& exclude);
std::optional<std::string> find_smi_device(const Files& files, const Device& parent);

// Whether the function belongs to the adapter on an HGX baseboard that leads only to the host's own NVSwitches.
bool is_nvlink_bridge(const Files& files, const PciAddress& function);

using Counters = std::map<std::string, std::optional<uint64_t>>;
// These are apart from read_devices because each value is a command to the firmware.
Counters read_counters(const Files& files, const Device& device, const Port& port);
Counters read_hardware_counters(const Files& files, const Device& device, const Port& port);

// "mlx5_0 (0000:41:00.0), ...", for messages.
std::string list_physical_devices(const std::vector<Device>& devices);

}  // namespace ibkit::rdma
