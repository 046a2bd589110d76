#include "host_checks/gpudirect.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "host_checks/host_check.h"
#include "rdma/cards.h"
#include "rdma/kernel_modules.h"
#include "system/descriptor.h"
#include "system/version.h"

namespace ibkit::host_checks {
namespace {
using rdma::PciAddress;
using BridgePath = std::vector<PciAddress>;  // from the processor's port down

BridgePath path_to(const Files& files, const PciAddress& function) {
    BridgePath path;
    for (const auto& bridge : rdma::read_bridges_above(files, function)) path.insert(path.begin(), bridge.address);
    return path;
}

// Empty if the extended configuration space cannot be read, which takes root. The layout is in linux/pci_regs.h.
std::optional<bool> has_acs_redirect(const Files& files, const PciAddress& bridge) {
    constexpr unsigned kFirstCapability = 0x100, kAcs = 0x0d, kRedirects = 0x4 | 0x8, kMostCapabilities = 480;
    const Descriptor file(::open(files.outside(rdma::pci_folder(bridge) + "/config").c_str(), O_RDONLY | O_CLOEXEC));
    const auto word_at = [&](unsigned offset) -> std::optional<unsigned> {
        std::array<uint8_t, 2> bytes{};
        if (::pread(file.get(), bytes.data(), bytes.size(), offset) != 2) return std::nullopt;
        return bytes[0] | bytes[1] << 8;
    };
    unsigned offset = kFirstCapability;
    for (unsigned count = 0; offset >= kFirstCapability && count < kMostCapabilities; ++count) {
        const auto id = word_at(offset), next = word_at(offset + 2);
        if (!id || !next || *id == 0xffff) return std::nullopt;
        if (*id == kAcs) {
            const auto control = word_at(offset + 6);
            return control ? std::optional((*control & kRedirects) != 0) : std::nullopt;
        }
        offset = *next >> 4 & 0xffc;
    }
    return false;
}

// Traffic between the two turns round in the lowest switch that they share, so only the bridges below that count.
std::optional<BridgePath> find_acs_redirects(const Files& files, const BridgePath& gpu,
                                             const std::vector<BridgePath>& adapters) {
    BridgePath redirects;
    for (const BridgePath& adapter : adapters) {
        const auto [own, others] = std::mismatch(gpu.begin(), gpu.end(), adapter.begin(), adapter.end());
        BridgePath between(own, gpu.end());
        between.insert(between.end(), others, adapter.end());
        for (const PciAddress& bridge : between) {
            const auto is_redirecting = has_acs_redirect(files, bridge);
            if (!is_redirecting) return std::nullopt;
            if (*is_redirecting && !has_item(redirects, bridge)) redirects.push_back(bridge);
        }
    }
    return redirects;
}

void find_nearest(const Files& files, const std::vector<const rdma::Device*>& devices, Gpu& gpu) {
    const BridgePath own = path_to(files, gpu.address);
    std::optional<std::pair<ptrdiff_t, bool>> best;  // bridges in common, and whether the NUMA node is
    std::vector<BridgePath> paths;
    for (const rdma::Device* device : devices) {
        if (!device->pci_address) continue;
        const BridgePath path = path_to(files, *device->pci_address);
        const std::pair nearness{std::mismatch(own.begin(), own.end(), path.begin(), path.end()).first - own.begin(),
                                 gpu.numa_node && gpu.numa_node == device->numa_node};
        if (best && nearness < *best) continue;
        if (nearness != best) {
            gpu.nearest_devices.clear();
            paths.clear();
        }
        best = nearness;
        gpu.nearest_devices.push_back(device->name);
        paths.push_back(path);
    }
    if (best) gpu.shares = best->first > 0 ? "pcie_switch" : best->second ? "numa_node" : "host";
    // Without a switch in common, the traffic passes the processor anyway.
    gpu.acs_redirects = gpu.shares == "pcie_switch" ? find_acs_redirects(files, own, paths) : BridgePath();
}

bool is_virtual_machine(const Files& files) {
    return has_item(words(files.attribute("/proc/cpuinfo").value_or("")), "hypervisor");
}

// Linux has it from 5.12 on. Only its symbols tell whether an older kernel or its RDMA stack has a backport.
std::optional<bool> has_rdma_dma_buf(const Files& files, const std::string& kernel) {
    if (Version(kernel) >= Version("5.12")) return true;
    const std::string symbols = files.attribute("/proc/kallsyms").value_or("");
    if (contains(symbols, " ib_umem_dmabuf_get")) return true;
    // Otherwise the module that would have it is not loaded.
    return contains(symbols, " ib_umem_release") ? std::optional(false) : std::nullopt;
}

void check_gpu_memory(HostReport& report, const GpuDirect& state) {
    if (state.peer_memory) return;
    if (!state.open_driver) return report.leave_out("gpudirect", "The GPUs' driver, nvidia, is not loaded.");
    if (*state.open_driver) {
        if (!state.kernel_has_dma_buf) {
            report.leave_out("gpudirect", "Whether this kernel has dma-buf for RDMA: it is older than 5.12, and ",
                             "/proc/kallsyms does not show ib_uverbs.");
        } else if (!*state.kernel_has_dma_buf) {
            report.add("gpudirect", Severity::warning, "The adapters cannot reach the GPUs' memory: nvidia_peermem is ",
                       "not loaded, and this kernel has no dma-buf for RDMA. Load nvidia_peermem and name it in ",
                       "/etc/modules-load.d, or boot Linux 5.12 or later.");
        }
        return;
    }
    report.add("gpudirect", Severity::warning, "The adapters cannot reach the GPUs' memory: nvidia_peermem is not ",
               "loaded, and dma-buf takes NVIDIA's open driver. Load nvidia_peermem and name it in ",
               "/etc/modules-load.d, or install the open driver.");
}

void check_acs(HostReport& report, const GpuDirect& state) {
    Strings bridges, gpus;
    bool is_unread = false;
    for (const Gpu& gpu : state.gpus) {
        is_unread |= !gpu.acs_redirects;
        for (const PciAddress& bridge : gpu.acs_redirects.value_or(BridgePath())) {
            add_once(bridges, bridge.text());
            add_once(gpus, gpu.address.text());
        }
    }
    if (is_unread) report.leave_out("gpudirect", "The bridges' ACS settings cannot be read, which takes root.");
    if (bridges.empty()) return;
    report.add("gpudirect", Severity::warning, "ACS sends the traffic between ", counted(gpus.size(), "GPU"),
               " and the nearest adapters through the processor, which slows GPUDirect. It is on at ",
               counted(bridges.size(), "bridge"), ": ", some_of(bridges),
               ". Unless this host runs virtual machines, turn ACS off in the BIOS.");
}

}  // namespace

GpuDirect read_gpudirect(const Files& files, const std::vector<const rdma::Device*>& devices,
                         const std::string& kernel) {
    constexpr unsigned kNvidia = 0x10de, kVgaController = 0x0300, k3dController = 0x0302;
    GpuDirect state;
    for (const auto& name : files.list("/sys/bus/pci/devices")) {
        const auto address = PciAddress::parse(name);
        if (!address || rdma::read_pci_id(files, *address, "vendor") != kNvidia) continue;
        const unsigned kind = rdma::read_pci_id(files, *address, "class").value_or(0) >> 8;
        if ((kind != kVgaController && kind != k3dController) || rdma::is_passed_through(files, *address)) continue;
        const std::string folder = rdma::pci_folder(*address);
        Gpu gpu{.address = *address, .is_for_compute = kind == k3dController};
        const int numa_node = parse_integer<int>(files.attribute(folder + "/numa_node").value_or("")).value_or(-1);
        if (numa_node >= 0) gpu.numa_node = numa_node;
        gpu.iommu = files.attribute(folder + "/iommu_group/type");
        find_nearest(files, devices, gpu);
        state.gpus.push_back(gpu);
    }
    if (state.gpus.empty()) return state;
    // The places where NCCL looks.
    for (const char* module :
         {"module/nvidia_peermem", "kernel/mm/memory_peers/nv_mem", "kernel/mm/memory_peers/nv_mem_nc"})
        state.peer_memory |= files.exists(cat("/sys/", module, "/version"));
    // The kernel marks a module that has a proprietary licence with P.
    if (rdma::is_module_loaded(files, "nvidia"))
        state.open_driver = !contains(files.attribute("/sys/module/nvidia/taint").value_or(""), "P");
    if (!state.peer_memory && state.open_driver == true) state.kernel_has_dma_buf = has_rdma_dma_buf(files, kernel);
    state.virtual_machine = is_virtual_machine(files);
    return state;
}

void check_gpudirect(HostReport& report, const GpuDirect& state, const std::string& architecture) {
    // A card that only drives a display is no reason to want GPUDirect.
    if (std::none_of(state.gpus.begin(), state.gpus.end(), std::mem_fn(&Gpu::is_for_compute))) return;
    check_gpu_memory(report, state);
    // A virtual machine needs ACS, and NVIDIA prescribes settings of their own for Grace hosts.
    if (!state.virtual_machine && architecture != "aarch64") check_acs(report, state);
}

}  // namespace ibkit::host_checks
