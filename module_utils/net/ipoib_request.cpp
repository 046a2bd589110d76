#include "net/ipoib_request.h"

#include <algorithm>

#include "system/error.h"

namespace ibkit::net {
namespace {
constexpr int kLargestDatagramMtu = 4092;
constexpr int kSmallestIpv6Mtu = 1280;

bool selects(const PortSelector& selector, const rdma::Device& device, const rdma::Port& port) {
    if (selector.guid) return port.guid == selector.guid;
    return (selector.device ? device.name == selector.device : device.pci_address == selector.pci_address) &&
           port.number == selector.port.value_or(1);
}

// ib0 rather than ibp65s0, mlx5_0 rather than ibp65s0.
bool is_kernel_name(const std::string& name) {
    return name.starts_with("mlx") || (name.starts_with("ib") && parse_integer<int>(name.substr(2)));
}

[[noreturn]] void refuse_missing_interface(const std::string& place, const PortSelector& selector,
                                           const std::vector<rdma::Device>& devices, const std::vector<Link>& links) {
    Strings present;
    Strings ethernet;
    bool has_kernel_names = false;
    bool may_be_ethernet = false;
    for (const auto& link : links) {
        if (!link.is_infiniband) continue;
        present.push_back(link.name);
        has_kernel_names |= selector.name && is_kernel_name(link.name);
        for (const auto& device : devices) {
            for (const auto& port : device.ports) {
                if (port.interface != link.name) continue;
                present.back() += cat(" (", device.name, " port ", port.number, ")");
                has_kernel_names |= selector.device && is_kernel_name(device.name);
            }
        }
    }
    for (const auto& device : devices) {
        for (const auto& port : device.ports) {
            if (port.link_layer != rdma::LinkLayer::ethernet) continue;
            ethernet.push_back(cat(device.name, " port ", port.number));
            may_be_ethernet |= selector.name || selects(selector, device, port);
        }
    }
    const std::string message =
        cat(place, ": there is no InfiniBand interface for ", selector,
            ". InfiniBand interfaces on this host: ", listing(present), ".",
            ethernet.empty() ? "" : cat(" In Ethernet mode: ", join(ethernet), "."),
            present.empty() ? " Check that the driver and ib_ipoib are loaded." : " Name one of those.");
    if (may_be_ethernet) throw rdma::EthernetPort(message);
    // A driver yet to be installed makes interfaces, and NVIDIA's brings the kernel's names back.
    const bool wants_kernel_name = is_kernel_name(selector.name.value_or(selector.device.value_or("")));
    if (present.empty() || (wants_kernel_name && !has_kernel_names)) throw MissingPrerequisite(message);
    throw Error(message);
}

void validate(const std::string& place, const PortSelector& selector) {
    const std::initializer_list<bool> ways = {selector.name.has_value(), selector.device.has_value(),
                                              selector.guid.has_value(), selector.pci_address.has_value(),
                                              selector.slot.has_value(), selector.first_linked};
    if (std::count(ways.begin(), ways.end(), true) != 1 ||
        (selector.port && !selector.device && !selector.pci_address)) {
        throw Error(place, " must name its port in exactly one way: name, guid, slot, first_linked, or else device or ",
                    "pci_address, each with an optional port.");
    }
    const auto partition = Partition::from_name(selector.name.value_or(""));
    if (partition && selector.pkey && selector.pkey != partition->pkey) {
        throw Error(place, ": ", partition->name(),
                    " is a partition's interface, and cannot have another. Name its port, ", partition->parent, ".");
    }
}

void validate_bond(const InterfaceRequest& request, const BondRequest& bond) {
    const std::string name = request.selector.name.value_or("");
    if (!is_plain_word(name, "_-") || name.size() > kLongestName) {
        throw Error(request.text(), ": a bond needs a name of at most ", kLongestName,
                    " letters, digits, _ and -, such as bond0.");
    }
    if (lower(bond.mode) != "active-backup" && bond.mode != "1") {
        throw Error(request.text(), " has the bond mode '", bond.mode,
                    "', but the kernel bonds IPoIB in active-backup mode only. Use that, or source_routing to use all "
                    "ports at once.");
    }
    if (bond.members.empty()) throw Error(request.text(), " has no members. List its ports in bond.members.");
    for (const auto& member : bond.members) validate(request.place + ".bond.members", member);
    if (bond.primary) validate(request.place + ".bond.primary", *bond.primary);
    const Bond& settings = bond.settings;
    if (settings.updelay % settings.miimon != 0 || settings.downdelay % settings.miimon != 0) {
        throw Error(request.text(), " has updelay ", settings.updelay, " and downdelay ", settings.downdelay,
                    ", which the kernel would round. Make them multiples of miimon, ", settings.miimon, ".");
    }
}

Route resolve_route(const InterfaceRequest& request, const RouteRequest& given, const Addresses& addresses) {
    const auto via = given.via ? Ip::parse(*given.via) : std::nullopt;
    if (given.via && !via)
        throw Error(request.text(), ": the gateway '", *given.via, "' is not an IP address. Write it like 10.0.128.1.");
    const auto to = lower(given.to) == "default"
                        ? Address{Ip{via.value_or(addresses.front().ip).is_v6}, 0}
                        : Address::from_fields(given.to, contains(given.to, ":") ? "128" : "32");
    if (!to)
        throw Error(request.text(), ": a route goes to '", given.to,
                    "', which is not a subnet. Write it like 10.20.0.0/16.");
    const std::string subject = cat(request, ": the route to ", *to);
    if (*to != to->subnet())
        throw Error(subject, " names a host's address with a subnet's prefix. Write ", to->subnet(), ".");
    const bool v6 = to->ip.is_v6;
    const auto any_address = [&](const auto& test) { return std::any_of(addresses.begin(), addresses.end(), test); };
    if ((via && via->is_v6 != v6) || !any_address([&](const Address& own) { return own.ip.is_v6 == v6; })) {
        throw Error(subject, " needs an ", v6 ? "IPv6" : "IPv4",
                    " address on the interface, and a gateway of that version.");
    }
    if (via && !via->is_link_local_v6() &&
        (has_ip(addresses, *via) || !any_address([&](const Address& own) { return own.holds(*via); }))) {
        throw Error(subject, " has the gateway ", *via, ", which is not another host in the subnet of ",
                    join(texts_of(addresses), " or "), ". Choose one that is.");
    }
    if (!via && any_address([&](const Address& own) { return own.subnet() == *to; })) {
        throw Error(subject, " comes with the address already. Leave it out.");
    }
    if (v6 && given.metric == 0U) throw Error(subject, " has metric 0, which IPv6 turns into 1024. Use 1 or more.");
    return {*to, via, given.metric};
}

}  // namespace

PortSelector PortSelector::spelled_out() const {
    PortSelector selector = *this;
    if (const auto partition = Partition::from_name(name.value_or(""))) {
        selector.name = partition->parent;
        selector.pkey = partition->pkey;
    }
    return selector;
}

std::string PortSelector::text() const {
    if (name) return *name;
    if (slot) return slot->text();
    if (first_linked) return "the first port with a link";
    if (guid) return cat("the port with GUID ", *guid);
    return cat(device ? *device : pci_address.value_or(rdma::PciAddress()).text(), " port ", port.value_or(1));
}

uint16_t parse_pkey(const std::string& place, const std::string& text) {
    constexpr uint16_t kFullMember = 0x8000;
    const bool is_hex = lower(text).starts_with("0x");
    const uint16_t number = parse_decimal_or_hex<uint16_t>(text).value_or(0);
    const uint16_t pkey = number | kFullMember;
    if (pkey == kFullMember) throw Error(place, " is ", text, ", but must be a partition key such as 0x8001.");
    if (pkey == 0xffff)
        throw Error(place, " is ", text, ", the default partition, which the port itself is in. Leave pkey out.");
    if (!is_hex && text.size() == 4 && (text.starts_with('8') || text.starts_with('0'))) {
        throw Error(place, " is ", text, ", which looks hexadecimal but lacks the 0x. Write 0x", text, ", or 0x",
                    hex(pkey, 4), " if the decimal number was meant.");
    }
    return pkey;
}

void validate(const InterfaceRequest& request) {
    validate(request.place, request.selector);
    if (request.selector.first_linked && (!request.present || request.selector.pkey))
        throw Error(request.place, " has first_linked, which goes with neither pkey nor state: absent. Name the port.");
    if (!request.present) return;
    if (request.bond) validate_bond(request, *request.bond);
    if (request.addresses.empty() == !request.offset)
        throw Error(request.text(), " needs either address, or offset with prefix.");
    if (request.offset && request.prefix.value_or(128) > 32) {
        throw Error(request.text(), " has an offset but no prefix for IPv4. Add one, such as prefix: 24.");
    }
    if (request.mtu > kLargestDatagramMtu && request.mode == rdma::IpoibMode::datagram) {
        throw Error(request.text(), " has MTU ", request.mtu.value_or(0), ", but datagram mode carries at most ",
                    kLargestDatagramMtu, ". Lower it, or set mode: connected.");
    }
}

Addresses resolve_addresses(const InterfaceRequest& request, std::optional<Ip> base) {
    const std::string subject = cat(request, ": ");
    if (request.offset) {
        if (!base) {
            throw Error(subject, "an offset is added to the default IPv4 address, but this host has no default route. ",
                        "Give the address outright, or set base_address.");
        }
        const long sum = static_cast<long>(base->number()) + *request.offset;
        const std::string origin = cat(subject, *base, " plus offset ", *request.offset);
        if (sum < 0 || sum > 0xffffffffL) {
            throw Error(origin, " is outside the IPv4 range. The offset is the wanted address minus ", *base, ".");
        }
        const Address address{Ip::from_number(sum), request.prefix.value_or(32)};
        if (const auto fault = address.unusable_because()) {
            throw Error(origin, " gives ", address, ", which is ", *fault, ". Correct the offset or the prefix.");
        }
        return {address};
    }
    Addresses addresses;
    for (const auto& text : request.addresses) {
        const auto address = Address::from_fields(text, request.prefix ? cat(*request.prefix) : "");
        if (!address) {
            throw Error(subject, "'", text,
                        contains(text, ":")
                            ? "' is not an IPv6 address with a prefix length. Write it like fd00:1::2/64."
                            : "' is not an IPv4 address with a prefix length. Write it like 10.0.128.2/17.");
        }
        // Beside an IPv4 address's prefix, an IPv6 address may bring its own.
        if (request.prefix && request.prefix != address->prefix && address->ip.is_v6 == (request.prefix > 32)) {
            throw Error(subject, text, " contradicts prefix ", *request.prefix, ". Keep one of the two.");
        }
        if (const auto fault = address->unusable_because()) {
            throw Error(subject, *address, " is ", *fault, ". Choose a host address.");
        }
        if (address->ip.is_v6 && !contains(text, "/") && address->prefix <= 32) {
            throw Error(subject, "prefix ", address->prefix, " is too short to be meant for ", text, ". Write it like ",
                        text, "/64.");
        }
        if (address->ip.is_v6 && request.mtu && request.mtu < kSmallestIpv6Mtu) {
            throw Error(subject, "IPv6 needs an MTU of at least ", kSmallestIpv6Mtu, ". Raise mtu.");
        }
        addresses.push_back(*address);
    }
    return addresses;
}

std::vector<Route> resolve_routes(const InterfaceRequest& request, const Addresses& addresses) {
    std::vector<Route> routes;
    for (const auto& given : request.routes) add_missing(routes, {resolve_route(request, given, addresses)});
    return routes;
}

std::vector<Ip> resolve_dns(const InterfaceRequest& request) {
    std::vector<Ip> servers;
    for (const auto& text : request.dns) {
        const auto server = Ip::parse(text);
        if (!server)
            throw Error(request.text(), ": the DNS server '", text,
                        "' is not an IP address. Write it like 10.0.128.1.");
        add_missing(servers, {*server});
    }
    return servers;
}

Link find_interface(const std::string& place, const PortSelector& selector, const Files& files,
                    const std::vector<Link>& links) {
    const auto devices = rdma::read_devices(files);
    std::optional<std::string> name = selector.name;
    if (selector.slot) name = rdma::find_port_by_slot(files, devices, *selector.slot).port.interface;
    for (const auto& device : devices) {
        for (const auto& port : device.ports) {
            if (!name && !selector.slot && selects(selector, device, port)) name = port.interface;
        }
    }
    for (const auto& link : links) {
        if (link.name != name) continue;
        if (link.kind == "bond") throw Error(place, ": ", link.name, " is a bond. Give its ports in bond.members.");
        if (link.is_infiniband) return link;
    }
    refuse_missing_interface(place, selector, devices, links);
}

void refuse_nvlink_bridge(const std::string& place, const Link& link, const Files& files) {
    Strings others;
    bool is_bridge = false;
    for (const auto& device : rdma::read_devices(files)) {
        for (const auto& port : device.ports) {
            if (!port.interface) continue;
            is_bridge |= device.is_nvlink_bridge && (port.interface == link.name || port.interface == link.parent);
            if (port.is_cluster_port) others.push_back(cat(*port.interface, " (", device.name, ")"));
        }
    }
    if (!is_bridge) return;
    throw Error(place, ": ", link.name, " belongs to the NVLink bridge, which leads only to this host's NVSwitches. ",
                "The cluster's interfaces on this host: ", listing(others), ".");
}

}  // namespace ibkit::net
