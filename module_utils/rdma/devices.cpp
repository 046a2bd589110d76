#include "rdma/devices.h"

#include <fnmatch.h>

#include <algorithm>

#include "rdma/interfaces.h"
#include "system/error.h"
#include "system/host_range.h"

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
    const std::string gid = folder.text_or_blank("gids/0");
    port.guid = unless_zero(Guid::from_tail_of(gid));
    if (port.is_infiniband()) port.subnet_prefix = unless_zero(Guid::parse(gid.substr(0, gid.size() / 2)));
    constexpr unsigned kIsSmDisabled = 0x400;
    const unsigned capabilities = parse_decimal_or_hex<unsigned>(folder.text_or_blank("cap_mask")).value_or(0);
    port.may_send_smps = (capabilities & kIsSmDisabled) == 0;
    port.lid = parse_decimal_or_hex<unsigned>(folder.text_or_blank("lid"));
    port.sm_lid = parse_decimal_or_hex<unsigned>(folder.text_or_blank("sm_lid"));
    port.interface = find_interface(function, folder, port);
    return port;
}

// The rest of sysfs does not tell. ConnectX-8 is 0x1023; VFs are 0x101e, and BlueField 1 to 3 end at 0xa2dc.
bool is_model_with_planes(std::optional<unsigned> pci_device_id) {
    return !pci_device_id || (*pci_device_id >= 0x1023 && *pci_device_id < 0x2000) || *pci_device_id > 0xa2dc;
}

Device named_device(const Files& files, const std::string& name) {
    Device device;
    device.name = name;
    device.pci_address = PciAddress::parse(files.link_name(cat(kClass, "/", name, "/device")).value_or(""));
    return device;
}

void apply_cluster_rule(const Folder& folder, Device& device) {
    const Files& files = folder.files;
    const bool is_physical = !device.is_virtual_function;
    // Only root may read the VPD, so the PSID counts too.
    device.is_nvlink_bridge = device.psid == "MT_0000001121" ||
                              (is_physical && device.pci_address && is_nvlink_bridge(files, *device.pci_address));
    // An EFA is no channel adapter, and has no link layer. Omni-Path says that it is one, and that its link layer is
    // InfiniBand.
    device.is_other_fabric = !folder.text("node_type").value_or("1:").starts_with("1:") ||
                             folder.text("ports/1/link_layer") == "Unknown" ||
                             device.driver.value_or("").starts_with("hfi");
    for (Port& port : device.ports) {
        port.is_cluster_port = is_physical && device.is_on_cluster() && port.is_infiniband();
        if (port.is_cluster_port && !port.may_send_smps && device.pci_address)
            device.may_have_planes = is_model_with_planes(read_pci_id(files, *device.pci_address, "device"));
    }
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
    if (device.pci_address) device.pcie = read_pcie_link(files, function.path);
    const int numa_node = parse_integer<int>(function.text_or_blank("numa_node")).value_or(-1);
    if (numa_node >= 0) device.numa_node = numa_node;
    for (const auto& name : files.list(folder.path + "/ports")) {
        if (const auto number = parse_integer<int>(name)) {
            device.ports.push_back(read_port(function, {files, port_path(device, *number)}, *number));
        }
    }
    apply_cluster_rule(folder, device);
}

bool shares_function(const Device& a, const Device& b) {
    return a.name != b.name && a.pci_address && a.pci_address == b.pci_address;
}

bool may_be_plane(const Port& port) { return port.is_infiniband() && port.may_send_smps; }

// Of two devices with one port GUID, the one with IsSMdisabled is the parent. They must share the function too: a VF
// also has IsSMdisabled, and may have been given any GUID. An SMI device that is just being made has no ports yet.
bool is_smi_device_of(const Device& device, const Device& parent) {
    if (!shares_function(device, parent)) return false;
    return std::ranges::any_of(parent.ports, [&](const Port& whole) {
        const auto is_its_plane = [&](const Port& port) { return may_be_plane(port) && port.guid == whole.guid; };
        return !whole.may_send_smps && (device.ports.empty() || std::ranges::any_of(device.ports, is_its_plane));
    });
}

void add_counters(const Folder& folder, Counters& counters) {
    for (const auto& name : folder.files.list(folder.path)) {
        // `lifespan` is a setting that sits among the hardware counters.
        if (name != "lifespan") counters[name] = parse_integer<uint64_t>(folder.text_or_blank(name));
    }
}

// An entry that can match nothing would have a card burnt that was to be spared.
Strings device_patterns(const Strings& exclude) {
    constexpr std::string_view kPciPattern = "0123456789abcdefABCDEF*?[]!^,-";
    Strings patterns;
    for (const auto& entry : exclude) {
        for (const auto& pattern : split_outside_brackets(entry, ",; \t\r\n")) {
            const Strings parts = split_outside_brackets(pattern, ":");
            const bool names_a_port = parts.size() > 1 && parts[0].find_first_not_of(kPciPattern) != std::string::npos;
            if (names_a_port || pattern.starts_with('-') || split_outside_brackets(pattern, "/='\"{}").size() > 1)
                throw Error("Cannot exclude '", pattern.substr(0, 200),
                            "': it can match no device. Give a whole device's name such as mlx5_0, its PCI address, "
                            "or a shell pattern such as mlx5_[01].");
            if (!pattern.empty()) patterns.push_back(pattern);
        }
    }
    return patterns;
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
    return std::ranges::any_of(device_patterns(exclude), [&](const std::string& pattern) {
        const auto matches = [&](const std::string& text) {
            return ::fnmatch(pattern.c_str(), text.c_str(), FNM_CASEFOLD) == 0;
        };
        return matches(device.name) || (device.pci_address && (matches(device.pci_address->text()) ||
                                                               PciAddress::parse(pattern) == device.pci_address));
    });
}

bool Device::has_cluster_port() const { return std::ranges::any_of(ports, &Port::is_cluster_port); }

bool is_nvlink_bridge(const Files& files, const PciAddress& function) {
    // Reading the VPD of older cards can take seconds.
    constexpr unsigned kConnectX7 = 0x1021;
    const unsigned id = read_pci_id(files, function, "device").value_or(kConnectX7);
    if (id < kConnectX7 || id >= 0x2000 || read_pci_id(files, function, "vendor").value_or(0x15b3) != 0x15b3)
        return false;
    // Only some of the slot's functions may have the mark.
    for (PciAddress other{function.domain, function.bus, function.device, 0}; other.function < 8; ++other.function) {
        if (contains(files.attribute(pci_folder(other) + "/vpd").value_or(""), "SMDL=SW_MNG")) return true;
    }
    return false;
}

std::vector<Device> read_devices(const Files& files, const Strings& exclude) {
    std::vector<Device> all, excluded;
    for (const auto& name : files.list(kClass)) {
        Device device = named_device(files, name);
        const bool is_wanted = !is_excluded(device, exclude);
        if (is_wanted) read_details(files, device);
        (is_wanted ? all : excluded).push_back(std::move(device));
    }
    std::vector<Device> devices;
    for (const Device& device : all) {
        const auto is_its_parent = [&](const Device& other) { return is_smi_device_of(device, other); };
        // An excluded parent is not read. But no other InfiniBand device shares its function.
        const auto may_be_its_parent = [&](const Device& other) {
            return shares_function(device, other) && std::ranges::all_of(device.ports, may_be_plane);
        };
        if (std::ranges::any_of(all, is_its_parent) || std::ranges::any_of(excluded, may_be_its_parent)) continue;
        devices.push_back(device);
        for (const Device& other : all) {
            if (is_smi_device_of(other, device)) devices.back().smi_device = other.name;
        }
    }
    return devices;
}

std::optional<std::string> find_smi_device(const Files& files, const Device& parent) {
    for (const auto& name : files.list(kClass)) {
        Device other = named_device(files, name);
        if (!shares_function(other, parent)) continue;
        read_details(files, other);
        if (is_smi_device_of(other, parent)) return name;
    }
    return std::nullopt;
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
