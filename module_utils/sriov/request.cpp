#include "sriov/request.h"

#include <algorithm>

#include "system/error.h"

namespace ibkit::sriov {
namespace {
constexpr int kByteValues = 256;

std::vector<rdma::Guid> count_from(uint64_t first, const PortRequest& request) {
    std::vector<rdma::Guid> guids;
    for (int index = 0; request.enabled && index < request.vf_count; ++index) {
        guids.push_back({first + static_cast<uint64_t>(index)});
    }
    return guids;
}

// An adapter's GUID is its MAC address with two constant bytes in the middle, so the outer six identify the port.
// The first byte, 0x02, marks the result as locally administered: no vendor's GUID starts with it.
std::vector<rdma::Guid> guids_from_device(const PortRequest& request, const rdma::Device& device) {
    if (!device.node_guid) {
        throw Error(request.place, ": ", device, " has no GUID to derive its VFs' from. Use guid_scheme: prefix.");
    }
    const uint64_t outer = (device.node_guid->value >> 40 << 24) | (device.node_guid->value & 0xffffff);
    return count_from(uint64_t{0x02} << 56 | outer << 8, request);
}

const rdma::Device& find_device(const PortRequest& request, const std::vector<rdma::Device>& devices) {
    const rdma::Device* by_name = nullptr;
    const rdma::Device* by_address = nullptr;
    bool has_kernel_names = false;
    for (const auto& device : devices) {
        if (device.name == request.device) by_name = &device;
        if (request.pci_address && device.pci_address == request.pci_address) by_address = &device;
        has_kernel_names |= device.name.starts_with("mlx");
    }
    const std::string present = cat(" Devices on this host: ", rdma::list_physical_devices(devices), ".");
    if (devices.empty())
        throw MissingPrerequisite(request.place, ": this host has no RDMA device. Check that the driver is loaded.");
    // Where udev has renamed all devices, mlx5_0 names none of them, and so cannot contradict the address.
    const bool renamed = !by_name && !has_kernel_names && request.device.value_or("").starts_with("mlx");
    if (request.device && request.pci_address && by_name != by_address && !renamed) {
        throw Error(request.place, ": device ", *request.device, " and pci_bus ", *request.pci_address,
                    " are not the same function. Correct one of them.", present);
    }
    const rdma::Device* device = by_address != nullptr ? by_address : by_name;
    if (device == nullptr) {
        throw Error(request.place, ": there is no device ",
                    request.pci_address ? request.pci_address->text() : request.device.value_or(""), ".", present);
    }
    if (device->is_virtual_function || !device->pci_address) {
        throw Error(request.place, ": ", *device, " is not a card's physical function, so it cannot have VFs.",
                    present);
    }
    if (device->is_nvlink_bridge && request.enabled) {
        throw Error(request.place, ": ", *device, " is the NVLink bridge, which leads only to this host's NVSwitches. ",
                    "Name another device.", present);
    }
    if (device->driver == "mlx4_core") {
        throw Error(request.place, ": ", *device,
                    " is a ConnectX-3, whose VFs are set by options of mlx4_core. Leave it out.");
    }
    return *device;
}

}  // namespace

GuidPrefix GuidPrefix::parse(const std::string& text) {
    const Strings bytes = split(text, ':');
    GuidPrefix prefix;
    bool valid = bytes.size() == 5;
    for (const auto& byte : bytes) {
        const auto value = parse_integer<uint8_t>(byte, 16);
        valid = valid && value && byte.size() <= 2;
        prefix.value = prefix.value << 8 | value.value_or(0);
    }
    if (!valid || prefix.value == 0) {
        throw Error("guid_prefix is '", text,
                    "', but must be five hexadecimal bytes, not all zero, in quotes: '4d:69:6c:61:00'.");
    }
    return prefix;
}

void validate(const std::vector<PortRequest>& requests) {
    if (requests.size() > kByteValues)
        throw Error("devices has ", requests.size(), " items, but the GUID scheme holds ", kByteValues, ".");
    for (const auto& request : requests) {
        if (!request.device && !request.pci_address) throw Error(request.place, " needs device, pci_bus, or both.");
        if (request.enabled && request.vf_count > kByteValues) {
            throw Error(request.place, ": num_of_vfs is ", request.vf_count,
                        ", but the GUID scheme has one byte for the VF ", "and so holds ", kByteValues,
                        ". Ask for fewer.");
        }
    }
}

std::vector<rdma::Guid> guids_from_prefix(const PortRequest& request, size_t position, GuidPrefix prefix) {
    return count_from(prefix.value << 24 | position << 8, request);
}

Port resolve_port(const PortRequest& request, size_t position, const std::vector<rdma::Device>& devices,
                  std::optional<GuidPrefix> prefix) {
    const rdma::Device& device = find_device(request, devices);
    return {request, device, device.pci_address.value(),
            prefix ? guids_from_prefix(request, position, *prefix) : guids_from_device(request, device)};
}

std::vector<Port> resolve_ports(const std::vector<PortRequest>& requests, const std::vector<rdma::Device>& devices,
                                std::optional<GuidPrefix> prefix) {
    std::vector<Port> ports;
    for (const auto& request : requests) {
        const Port port = resolve_port(request, ports.size(), devices, prefix);
        for (const auto& other : ports) {
            if (other.address == port.address)
                throw Error(request.place, " names ", port.device, " again. Keep one item for it.");
        }
        ports.push_back(port);
    }
    return ports;
}

}  // namespace ibkit::sriov
