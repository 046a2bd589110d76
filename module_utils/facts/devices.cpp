#include "facts/devices.h"

#include "facts/named.h"
#include "rdma/verbs.h"

namespace ibkit::facts {
namespace {

Json describe_counters(const rdma::Counters& counters) {
    Json values = Json::object();
    for (const auto& [name, value] : counters) values[name] = or_null(value);
    return values;
}

Json describe_port(const Files& files, const rdma::Device& device, const rdma::Port& port, const rdma::PortMtu& mtu,
                   bool with_counters) {
    // A host can have a thousand VFs, and each counter is a command to the firmware.
    const bool counts = with_counters && !device.is_virtual_function;
    return {{"number", port.number},
            {"link_layer", named(port.link_layer)},
            {"cluster_port", port.is_cluster_port},
            {"subnet_prefix", or_null(port.subnet_prefix)},
            {"state", named(port.state)},
            {"physical_state", or_null(port.physical_state)},
            {"rate_gbps", port.rate ? compact_number(port.rate->gbps) : Json()},
            {"lanes", port.rate ? or_null(port.rate->lanes) : Json()},
            {"speed", port.rate ? or_null(port.rate->speed) : Json()},
            {"guid", or_null(port.guid)},
            {"lid", or_null(port.lid)},
            {"sm_lid", or_null(port.sm_lid)},
            {"mtu", or_null(mtu.active)},
            {"max_mtu", or_null(mtu.maximum)},
            {"interface", or_null(port.interface)},
            {"counters", counts ? describe_counters(rdma::read_counters(files, device, port)) : Json()},
            {"hw_counters", counts ? describe_counters(rdma::read_hardware_counters(files, device, port)) : Json()}};
}

Json describe_bridges(const Files& files, const rdma::Device& device) {
    Json all = Json::array();
    if (!device.pci_address) return all;
    for (const auto& [address, link] : rdma::read_bridges_above(files, *device.pci_address))
        all.push_back({{"address", address.text()},
                       {"speed_gts", or_null(link.speed_gts)},
                       {"width", or_null(link.width)},
                       {"max_speed_gts", or_null(link.max_speed_gts)},
                       {"max_width", or_null(link.max_width)}});
    return all;
}

}  // namespace

Json describe_devices(const Files& files, const std::vector<rdma::Device>& devices, bool with_counters) {
    auto mtus = rdma::query_port_mtus(devices);
    Json all = Json::array();
    for (const auto& device : devices) {
        Json ports = Json::array();
        for (const auto& port : device.ports)
            ports.push_back(describe_port(files, device, port, mtus[{device.name, port.number}], with_counters));
        const auto& pcie = device.pcie;
        all.push_back(
            {{"name", device.name},
             {"pci_address", or_null(device.pci_address)},
             {"psid", or_null(device.psid)},
             {"firmware_version", or_null(device.firmware_version)},
             {"model", or_null(device.model)},
             {"driver", or_null(device.driver)},
             {"node_guid", or_null(device.node_guid)},
             {"system_image_guid", or_null(device.system_guid)},
             {"numa_node", or_null(device.numa_node)},
             {"virtual_function", device.is_virtual_function},
             {"pcie", pcie ? Json{{"speed_gts", or_null(pcie->speed_gts)}, {"width", or_null(pcie->width)}} : Json()},
             {"pcie_max",
              pcie ? Json{{"speed_gts", or_null(pcie->max_speed_gts)}, {"width", or_null(pcie->max_width)}} : Json()},
             {"pcie_bridges", describe_bridges(files, device)},
             {"nvlink_bridge", device.is_nvlink_bridge},
             {"smi_device", or_null(device.smi_device)},
             {"ports", ports}});
    }
    return all;
}

}  // namespace ibkit::facts
