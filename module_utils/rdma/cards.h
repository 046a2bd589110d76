#pragma once

#include "rdma/devices.h"

namespace ibkit::rdma {

// One NVIDIA (Mellanox) adapter: the physical functions that share a flash and a configuration.
struct Card {
    std::vector<PciAddress> functions;  // in order; the first stands for the card
    Strings device_names;               // empty while no driver is loaded
    Strings interfaces;
    std::optional<unsigned> pci_device_id;
    std::optional<std::string> psid, running_firmware;
    bool is_nvlink_bridge = false;  // Nothing is done to it unless the user names it.

    const PciAddress& address() const { return functions.front(); }
    bool has(const PciAddress& function) const;
    // ConnectX-3 and older.
    bool needs_mlx4() const;
    bool is_connect_ib() const;
    std::string lock_name() const { return cat("card-", address()); }
    std::string text() const;
};

// Finds cards on the PCI bus, so that they are seen before their driver is installed.
std::vector<Card> read_cards(const Files& files, const std::vector<Device>& devices);
inline std::vector<Card> read_cards(const Files& files) { return read_cards(files, read_devices(files)); }

// By its ports' link layer, or without a driver by its PCI class. `devices` were read with the same `exclude`.
// An NVLink bridge does not count, nor do functions that are excluded or passed through to a guest.
bool may_have_infiniband(const Files& files, const Card& card, const std::vector<Device>& devices,
                         const Strings& exclude);

bool is_passed_through(const Files& files, const PciAddress& function);
// Whether VLANs, macvlans or the like sit on one of a card's interfaces.
bool carries_other_interfaces(const Files& files, const std::string& interface);
// An InfiniBand function that gives no RDMA device, although it is not passed through to a guest.
bool lacks_driver(const Files& files, const PciAddress& function);

}  // namespace ibkit::rdma
