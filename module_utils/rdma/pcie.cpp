#include "rdma/pcie.h"

#include "system/os.h"

namespace ibkit::rdma {
namespace {

// QEMU, VMware and Hyper-V make up their bridges' figures. So does a bridge that claims to do no more than PCIe 1.
bool is_emulated(const Files& files, const Bridge& bridge) {
    const unsigned vendor = read_pci_id(files, bridge.address, "vendor").value_or(0);
    return vendor == 0x1b36 || vendor == 0x15ad || vendor == 0x1414 || bridge.link.max_speed_gts == 2.5;
}

// The two ends of a real link run at one speed and width.
bool contradict(const PcieLink& a, const PcieLink& b) {
    return (a.speed_gts && b.speed_gts && a.speed_gts != b.speed_gts) || (a.width && b.width && a.width != b.width);
}

}  // namespace

std::string pci_folder(const PciAddress& address) { return cat("/sys/bus/pci/devices/", address); }

std::optional<unsigned> read_pci_id(const Files& files, const PciAddress& address, std::string_view name) {
    const std::string text = files.attribute(cat(pci_folder(address), "/", name)).value_or("");
    return text.starts_with("0x") ? parse_integer<unsigned>(text.substr(2), 16) : std::nullopt;
}

PcieLink read_pcie_link(const Files& files, const std::string& folder) {
    const auto text = [&](const char* name) { return files.attribute(cat(folder, "/", name)).value_or(""); };
    const auto speed = [&](const char* name) { return parse_decimal(split(text(name), ' ')[0]); };
    const auto width = [&](const char* name) -> std::optional<int> {
        const int lanes = parse_integer<int>(text(name)).value_or(0);
        if (lanes < 1 || lanes > 32) return std::nullopt;  // VFs and guests read 0, 63 or 255
        return lanes;
    };
    return {speed("current_link_speed"), speed("max_link_speed"), width("current_link_width"), width("max_link_width")};
}

std::vector<Bridge> read_bridges_above(const Files& files, const PciAddress& function) {
    std::vector<Bridge> bridges;
    for (std::string path = pci_folder(function) + "/..";; path += "/..") {
        const std::string uevent = files.attribute(path + "/uevent").value_or("");
        const auto address = PciAddress::parse(parse_assignments(uevent)["PCI_SLOT_NAME"]);
        if (!address) break;
        Bridge bridge{*address, read_pcie_link(files, path)};
        if (!bridge.link.speed_gts || !bridge.link.width || is_emulated(files, bridge)) bridge.link = {};
        bridges.push_back(bridge);
    }
    if (!bridges.empty() && contradict(bridges[0].link, read_pcie_link(files, pci_folder(function))))
        bridges[0].link = {};
    for (size_t lower_end = 1; lower_end + 1 < bridges.size(); lower_end += 2) {
        if (contradict(bridges[lower_end].link, bridges[lower_end + 1].link))
            bridges[lower_end].link = bridges[lower_end + 1].link = {};
    }
    return bridges;
}

}  // namespace ibkit::rdma
