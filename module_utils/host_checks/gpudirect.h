#pragma once

#include "rdma/devices.h"

// What decides whether adapters can reach the memory of NVIDIA's GPUs directly.
namespace ibkit::host_checks {

struct Gpu {
    rdma::PciAddress address;
    bool is_for_compute = false;  // rather than for a display
    std::optional<int> numa_node = {};
    std::optional<std::string> iommu = {};  // its domain's type, such as identity or DMA-FQ
    Strings nearest_devices = {};           // all that are equally near
    // What it shares with those: pcie_switch, numa_node or host.
    std::optional<std::string> shares = {};
    // The bridges between it and those, whose ACS sends traffic up to the processor. Empty if that cannot be read.
    std::optional<std::vector<rdma::PciAddress>> acs_redirects = {};
};

struct GpuDirect {
    std::vector<Gpu> gpus;
    bool peer_memory = false;
    std::optional<bool> open_driver = {};         // empty while none is loaded
    std::optional<bool> kernel_has_dma_buf = {};  // for RDMA. Empty if it is not known, or does not matter
    bool virtual_machine = false;
};

// GPUs that guests hold do not count. `kernel` is the running one's release.
GpuDirect read_gpudirect(const Files& files, const std::vector<const rdma::Device*>& devices,
                         const std::string& kernel);

}  // namespace ibkit::host_checks
