#include "rdma/devices.h"

#include <fnmatch.h>

#include <algorithm>

#include "rdma/cards.h"
#include "rdma/interfaces.h"
#include "system/os.h"

namespace ibkit::rdma {
namespace {
constexpr std::string_view kClass = "/sys/class/infiniband";

// The attributes of one sysfs folder.
struct Folder {
    const Files& files;
    std::string path;

    std::optional<std::string> text(std::string_view name) const { return files.attribute(cat(path, "/", name)); }
    std::string text_or_blank(std::string_view name) const { return text(name).value_or(""); }
};

std::string port_path(const Device& device, int port) { return cat(kClass, "/", device.name, "/ports/", port); }

std::optional<Guid> unless_zero(std::optional<Guid> guid) { return guid == Guid{0} ? std::nullopt : guid; }

std::optional<PortState> parse_state(const std::string& text) {
    switch (parse_integer<int>(text.substr(0, text.find(':'))).value_or(0)) {
        case 1:
            return PortState::down;
        case 2:
            return PortState::init;
        case 3:
            return PortState::armed;
        case 4:
        case 5:  // ACTIVE_DEFER, a passing state of an active port
            return PortState::active;
        default:
            return std::nullopt;
    }
}

// Children and, on old kernels, other ports share `dev_port`, so the GUID in the hardware address decides first.
std::optional<std::string> find_interface(const Folder& function, const Folder& folder, const Port& port) {
    std::optional<std::string> by_number;
    for (const auto& name : function.files.list(function.path + "/net")) {
        const Folder interface { function.files, cat(function.path, "/net/", name) };
        if (is_child_interface(function.files, interface.path)) continue;
        const auto guid = Guid::from_tail_of(interface.text_or_blank("address"));
        if (guid && guid == port.guid) return name;
        const int number = parse_integer<int>(interface.text_or_blank("dev_port")).value_or(0) + 1;
        if (!by_number && number == port.number) by_number = name;
    }
    return by_number || port.is_infiniband() ? by_number : folder.text("gid_attrs/ndevs/0");
}

Port read_port(const Folder& function, const Folder& folder, int number) {
    Port port;
    port.number = number;
    const std::string layer = lower(folder.text_or_blank("link_layer"));
    if (layer == "infiniband") port.link_layer = LinkLayer::infiniband;
    if (layer == "ethernet") port.link_layer = LinkLayer::ethernet;
    port.state = parse_state(folder.text_or_blank("state"));
    if (const auto text = folder.text("phys_state")) port.physical_state = lower(trim(split(*text, ':').back()));
    // A port that is down still prints a rate, which means nothing.
    if (port.state != PortState::down) port.rate = LinkRate::parse(folder.text_or_blank("rate"));
    port.guid = unless_zero(Guid::from_tail_of(folder.text_or_blank("gids/0")));
    port.lid = parse_decimal_or_hex<unsigned>(folder.text_or_blank("lid"));
    port.sm_lid = parse_decimal_or_hex<unsigned>(folder.text_or_blank("sm_lid"));
    port.interface = find_interface(function, folder, port);
    return port;
}

PcieLink read_pcie(const Folder& function) {
    const auto speed = [&](const char* name) { return parse_decimal(split(function.text_or_blank(name), ' ')[0]); };
    const auto width = [&](const char* name) -> std::optional<int> {
        const int lanes = parse_integer<int>(function.text_or_blank(name)).value_or(0);
        if (lanes < 1 || lanes > 32) return std::nullopt;  // VFs and guests read 0, 63 or 255
        return lanes;
    };
    return {speed("current_link_speed"), speed("max_link_speed"), width("current_link_width"), width("max_link_width")};
}

void read_details(const Files& files, Device& device) {
    const Folder folder{files, cat(kClass, "/", device.name)};
    const Folder function{files, folder.path + "/device"};
    device.psid = folder.text("board_id");
    device.firmware_version = folder.text("fw_ver");
    device.model = folder.text("hca_type");
    device.node_guid = unless_zero(Guid::parse(folder.text_or_blank("node_guid")));
    device.system_guid = unless_zero(Guid::parse(folder.text_or_blank("sys_image_guid")));
    device.driver = files.link_name(function.path + "/driver");
    device.is_virtual_function = files.link_name(function.path + "/physfn").has_value();
    if (device.pci_address) device.pcie = read_pcie(function);
    const int numa_node = parse_integer<int>(function.text_or_blank("numa_node")).value_or(-1);
    if (numa_node >= 0) device.numa_node = numa_node;
    for (const auto& name : files.list(folder.path + "/ports")) {
        if (const auto number = parse_integer<int>(name)) {
            device.ports.push_back(read_port(function, {files, port_path(device, *number)}, *number));
        }
    }
}

void add_counters(const Folder& folder, Counters& counters) {
    for (const auto& name : folder.files.list(folder.path)) {
        // `lifespan` is a setting that sits among the hardware counters.
        if (name != "lifespan") counters[name] = parse_integer<uint64_t>(folder.text_or_blank(name));
    }
}

}  // namespace

std::string name_of(LinkLayer layer) { return layer == LinkLayer::infiniband ? "infiniband" : "ethernet"; }

std::string name_of(PortState state) {
    return Strings{"down", "init", "armed", "active"}.at(static_cast<size_t>(state));
}

std::optional<LinkRate> LinkRate::parse(std::string_view text) {
    const Strings parts = words(text);  // 400 Gb/sec (4X NDR), or 10 Gb/sec (4X)
    const auto gbps = parts.size() >= 2 && parts[1] == "Gb/sec" ? parse_decimal(parts[0]) : std::nullopt;
    if (!gbps || *gbps <= 0) return std::nullopt;
    LinkRate rate{*gbps, {}, {}};
    if (parts.size() > 2) rate.lanes = parse_integer<int>(parts[2].substr(1, parts[2].find('X') - 1));
    if (parts.size() > 3) rate.speed = parts[3].substr(0, parts[3].find(')'));
    return rate;
}

bool is_excluded(const Device& device, const Strings& exclude) {
    return std::any_of(exclude.begin(), exclude.end(), [&](const std::string& pattern) {
        const auto matches = [&](const std::string& text) {
            return ::fnmatch(pattern.c_str(), text.c_str(), FNM_CASEFOLD) == 0;
        };
        return matches(device.name) || (device.pci_address && (matches(device.pci_address->text()) ||
                                                               PciAddress::parse(pattern) == device.pci_address));
    });
}

std::vector<Device> read_devices(const Files& files, const Strings& exclude) {
    const auto address_of = [&](const std::string& name) {
        return PciAddress::parse(files.link_name(cat(kClass, "/", name, "/device")).value_or(""));
    };
    const Strings names = files.list(kClass);
    std::vector<Device> devices;
    for (const auto& name : names) {
        Device device;
        device.name = name;
        device.pci_address = address_of(name);
        const auto is_its_parent = [&](const std::string& other) {
            return !is_plane_device(other) && address_of(other) == device.pci_address;
        };
        if (is_excluded(device, exclude) || (is_plane_device(name) && std::ranges::any_of(names, is_its_parent)))
            continue;
        read_details(files, device);
        devices.push_back(std::move(device));
    }
    return devices;
}

std::vector<Bridge> read_bridges_above(const Files& files, const PciAddress& function) {
    std::vector<Bridge> bridges;
    for (std::string path = pci_folder(function) + "/..";; path += "/..") {
        const Folder folder{files, path};
        const auto address = PciAddress::parse(parse_assignments(folder.text_or_blank("uevent"))["PCI_SLOT_NAME"]);
        if (!address) return bridges;
        bridges.push_back({*address, read_pcie(folder)});
    }
}

Counters read_counters(const Files& files, const Device& device, const Port& port) {
    Counters counters;
    add_counters({files, port_path(device, port.number) + "/counters"}, counters);
    add_counters({files, port_path(device, port.number) + "/counters_ext"}, counters);  // old MLNX_OFED
    return counters;
}

Counters read_hardware_counters(const Files& files, const Device& device, const Port& port) {
    Counters counters;
    add_counters({files, port_path(device, port.number) + "/hw_counters"}, counters);
    return counters;
}

std::string list_physical_devices(const std::vector<Device>& devices) {
    Strings names;
    for (const auto& device : devices) {
        if (!device.is_virtual_function) names.push_back(device.text());
    }
    return listing(names);
}

}  // namespace ibkit::rdma
