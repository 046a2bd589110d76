#pragma once

#include "net/interface.h"
#include "net/links.h"
#include "rdma/slots.h"

// From what the user wrote to an interface's name, addresses and routes. Nothing here changes the host.
namespace ibkit::net {

struct PortSelector {
    std::optional<std::string> name, device;
    std::optional<int> port;
    std::optional<rdma::Guid> guid;
    std::optional<rdma::PciAddress> pci_address;
    std::optional<rdma::NicName> slot;
    std::optional<uint16_t> pkey;
    bool first_linked = false;  // see linked_port.h

    // With ib0.8001 turned into ib0 and a pkey.
    PortSelector spelled_out() const;
    std::string text() const;
};

struct BondRequest {
    std::vector<PortSelector> members;
    std::optional<PortSelector> primary;
    std::string mode = "active-backup";
    Bond settings = {};  // without the names
};

struct RouteRequest {
    std::string to;
    std::optional<std::string> via;
    std::optional<uint32_t> metric;
};

struct InterfaceRequest {
    std::string place;  // for messages: interfaces[0]
    PortSelector selector;
    bool present = true;
    Strings addresses;
    std::optional<long> offset;
    std::optional<int> prefix;
    std::optional<rdma::IpoibMode> mode;
    std::optional<int> mtu;
    Strings dns;
    std::vector<RouteRequest> routes;
    std::optional<BondRequest> bond;

    // Starts a message.
    std::string text() const { return cat(place, " (", selector, ")"); }
};

// Takes 0x8001 or 32769, and sets the top bit.
uint16_t parse_pkey(const std::string& place, const std::string& text);

// Throws on a request that no host could satisfy.
void validate(const InterfaceRequest& request);

// `base` is what an offset is added to.
Addresses resolve_addresses(const InterfaceRequest& request, std::optional<Ip> base);
std::vector<Route> resolve_routes(const InterfaceRequest& request, const Addresses& addresses);
std::vector<Ip> resolve_dns(const InterfaceRequest& request);

// The port's own interface. Throws an error that lists the interfaces which do exist.
Link find_interface(const std::string& place, const PortSelector& selector, const Files& files,
                    const std::vector<Link>& links);

// On a host with an NVLink bridge, names such as ib0 and mlx5_0 are often the bridge's.
void refuse_nvlink_bridge(const std::string& place, const Link& link, const Files& files);

}  // namespace ibkit::net
