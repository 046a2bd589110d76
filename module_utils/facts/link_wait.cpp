#include "facts/link_wait.h"

#include <algorithm>

#include "system/wait.h"

namespace ibkit::facts {
namespace {

// A port without a cable never comes up, so one active port is enough unless another is on its way.
bool links_have_settled(const std::vector<rdma::Device>& devices) {
    std::map<std::optional<rdma::PortState>, int> ports;
    for (const auto& device : devices) {
        for (const auto& port : device.ports) {
            if (port.is_cluster_port) ++ports[port.state];
        }
    }
    return ports.empty() || (ports.contains(rdma::PortState::active) && !ports.contains(rdma::PortState::init) &&
                             !ports.contains(rdma::PortState::armed));
}

// It takes no subnet manager. Neither an NVLink bridge nor a port that has become Ethernet is waited for.
bool has_link(const std::vector<rdma::Device>& devices, const std::string& pci_address, long number) {
    return std::ranges::any_of(devices, [&](const rdma::Device& device) {
        return device.pci_address && device.pci_address->text() == pci_address &&
               std::ranges::any_of(device.ports, [&](const rdma::Port& port) {
                   return port.number == number && (!port.is_infiniband() || !device.is_on_cluster() ||
                                                    (port.state && port.state != rdma::PortState::down));
               });
    });
}

}  // namespace

std::vector<rdma::Device> read_settled_devices(const Files& files, const IbFactsOptions& options) {
    std::vector<rdma::Device> devices;
    wait_until(std::chrono::seconds(options.within(options.wait_for_links, 0, 3600)), [&] {
        devices = rdma::read_devices(files, options.exclude);
        if (!options.wait_for_ports) return links_have_settled(devices);
        return std::ranges::all_of(*options.wait_for_ports, [&](const auto& item) {
            return has_link(devices, item.pci_address, item.within(item.port, 1, 255));
        });
    });
    return devices;
}

}  // namespace ibkit::facts
