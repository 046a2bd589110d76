#include "rdma/cards.h"

#include <algorithm>
#include <set>

#include "rdma/virtual_functions.h"

namespace ibkit::rdma {
namespace {
constexpr std::string_view kPciDevices = "/sys/bus/pci/devices";
constexpr unsigned kMellanox = 0x15b3;

// The vendor also makes PCI bridges and management functions. Adapters are network or InfiniBand controllers.
bool is_adapter(const Files& files, const PciAddress& address) {
    if (read_pci_id(files, address, "vendor") != kMellanox || files.link_name(pci_folder(address) + "/physfn"))
        return false;
    const auto kind = read_pci_id(files, address, "class");
    return !kind || *kind >> 16 == 0x02 || *kind >> 8 == 0x0c06;
}

// ConnectX-3's class 0x0280 says nothing of its ports.
bool has_ethernet_class(const Files& files, const PciAddress& function) {
    return read_pci_id(files, function, "class").value_or(0) >> 8 == 0x0200;
}

// The system image GUID also joins a Socket Direct card's functions, which are on different buses. But some makers give
// one to all cards of a host, and only the node GUIDs then tell them apart.
bool is_one_card(const Device& a, const Device& b, bool in_one_slot) {
    if (!a.system_guid || !b.system_guid) return in_one_slot;
    if (a.system_guid != b.system_guid || a.psid != b.psid) return false;
    return in_one_slot || !a.node_guid || !b.node_guid || a.node_guid->may_share_card_with(*b.node_guid);
}

std::set<PciAddress> physical_functions(const Files& files, const std::vector<Device>& devices) {
    std::set<PciAddress> functions;
    for (const auto& name : files.list(kPciDevices)) {
        const auto address = PciAddress::parse(name);
        if (address && is_adapter(files, *address)) functions.insert(*address);
    }
    for (const auto& device : devices) {
        if (!device.pci_address || device.is_virtual_function) continue;
        // A vendor that cannot be read is left to the firmware tools to judge.
        if (read_pci_id(files, *device.pci_address, "vendor").value_or(kMellanox) == kMellanox) {
            functions.insert(*device.pci_address);
        }
    }
    return functions;
}

}  // namespace

bool is_passed_through(const Files& files, const PciAddress& function) {
    VirtualFunction bound;
    bound.driver = files.link_name(pci_folder(function) + "/driver");
    return bound.is_passed_through();
}

bool carries_other_interfaces(const Files& files, const std::string& interface) {
    const Strings entries = files.list("/sys/class/net/" + interface);
    return std::any_of(entries.begin(), entries.end(), [](const auto& name) { return name.starts_with("upper_"); });
}

bool lacks_driver(const Files& files, const PciAddress& function) {
    return !has_ethernet_class(files, function) && !is_passed_through(files, function) &&
           !files.exists(pci_folder(function) + "/infiniband");
}

bool may_have_infiniband(const Files& files, const Card& card, const std::vector<Device>& devices,
                         const Strings& exclude) {
    if (card.is_nvlink_bridge) return false;
    return std::ranges::any_of(card.functions, [&](const PciAddress& function) {
        if (is_passed_through(files, function)) return false;
        const bool by_class = !has_ethernet_class(files, function);
        const auto device = std::ranges::find(devices, std::optional(function), &Device::pci_address);
        if (device == devices.end()) {
            Device driverless;
            driverless.pci_address = function;
            const bool has_excluded_device = !files.list(pci_folder(function) + "/infiniband").empty();
            return by_class && !has_excluded_device && !is_excluded(driverless, exclude);
        }
        const auto may_be = [&](const Port& port) { return port.link_layer ? port.is_cluster_port : by_class; };
        return device->ports.empty() ? by_class : std::ranges::any_of(device->ports, may_be);
    });
}

bool Card::has(const PciAddress& function) const { return has_item(functions, function); }

bool Card::needs_mlx4() const {
    if (!pci_device_id) return !device_names.empty() && device_names[0].starts_with("mlx4");
    // From the ID table of the kernel's mlx4_core: ConnectX and ConnectX-2, then the ConnectX-3 family.
    return (*pci_device_id >= 0x6340 && *pci_device_id <= 0x676e) ||
           (*pci_device_id >= 0x1002 && *pci_device_id <= 0x1010);
}

bool Card::is_connect_ib() const { return pci_device_id == 0x1011U; }

std::string Card::text() const {
    return device_names.empty() ? address().text() : cat(address(), " (", join(device_names), ")");
}

std::vector<Card> read_cards(const Files& files, const std::vector<Device>& devices) {
    std::vector<Card> cards;
    std::vector<Device> first_devices;
    for (const auto& address : physical_functions(files, devices)) {
        const auto found = std::find_if(devices.begin(), devices.end(),
                                        [&](const Device& device) { return device.pci_address == address; });
        const Device device = found != devices.end() ? *found : Device();

        size_t index = 0;
        for (; index < cards.size(); ++index) {
            if (is_one_card(device, first_devices[index], address.shares_slot_with(cards[index].address()))) break;
        }
        if (index == cards.size()) {
            cards.push_back({{}, {}, {}, read_pci_id(files, address, "device"), device.psid, device.firmware_version});
            first_devices.push_back(device);
        }
        Card& card = cards[index];
        card.functions.push_back(address);
        card.is_nvlink_bridge |= found != devices.end() ? device.is_nvlink_bridge : is_nvlink_bridge(files, address);
        if (!device.name.empty()) card.device_names.push_back(device.name);
        for (const auto& name : files.list(pci_folder(address) + "/net")) card.interfaces.push_back(name);
    }
    return cards;
}

}  // namespace ibkit::rdma
