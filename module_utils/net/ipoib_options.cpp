#include "net/ipoib_options.h"

#include "system/error.h"

namespace ibkit::net {
namespace {

using InterfaceOptions = IbIpoibOptions::InterfacesItem;

std::optional<rdma::Guid> read_guid(const InterfaceOptions& item) {
    if (!item.guid) return std::nullopt;
    const Json& value = *item.guid;
    if (value.is_number_unsigned())
        return rdma::Guid{value.get<uint64_t>()};  // YAML reads an unquoted 0x... as a number
    if (const auto guid = rdma::Guid::parse(value.is_string() ? value.get<std::string>() : "")) return guid;
    throw Error(item.place_of(item.guid), " is ", to_text(value),
                ", but must be 16 hexadecimal digits, such as '0x0c42a10300a1b2c4'.");
}

PortSelector read_selector(const InterfaceOptions& item) {
    PortSelector selector;
    selector.name = item.word(item.name);
    selector.device = item.word(item.device);
    selector.port = item.within(item.port, 1, 254);
    selector.guid = read_guid(item);
    if (item.pci_address)
        selector.pci_address = rdma::PciAddress::from_option(item.place_of(item.pci_address), *item.pci_address);
    if (item.slot) selector.slot = rdma::NicName::from_option(item.place_of(item.slot), *item.slot);
    if (item.pkey) selector.pkey = parse_pkey(item.place_of(item.pkey), trim(plain_text(*item.pkey)));
    return selector;
}

// A name, or a map of the options by which an item names its port.
PortSelector read_member(const Json& given, const std::string& place) {
    const Json item_options = Json::parse(IbIpoibOptions::kTable).at("interfaces").at("suboptions");
    Json table = {{place, {{"type", "dict"}}}};
    for (const char* name : {"name", "device", "pci_address", "port", "guid", "slot"}) {
        table[place]["suboptions"][name] = item_options.at(name);
    }
    const Json valid = validate_options(table, {{place, given.is_object() ? given : Json{{"name", given}}}});
    return read_selector(InterfaceOptions(Options(valid.at(place), place)));
}

BondRequest read_bond(const InterfaceOptions::Bond& bond) {
    constexpr long kLongestDelay = 600'000;
    BondRequest request;
    for (const Json& member : bond.members) {
        request.members.push_back(
            read_member(member, cat(bond.place_of(bond.members), "[", request.members.size(), "]")));
    }
    if (bond.primary) request.primary = read_member(*bond.primary, bond.place_of(bond.primary));
    request.mode = bond.mode;
    request.settings.miimon = bond.within(bond.miimon, 1, kLongestDelay);
    request.settings.updelay = bond.within(bond.updelay, 0, kLongestDelay);
    request.settings.downdelay = bond.within(bond.downdelay, 0, kLongestDelay);
    request.settings.use_carrier = bond.use_carrier;
    return request;
}

InterfaceRequest read_interface_request(const InterfaceOptions& item, const std::string& default_state) {
    constexpr long kAnyOffset = 1L << 50;  // the sum is what is judged
    if (item.bridge) {
        throw Error(item.place(), " asks for a bridge, but IPoIB carries no Ethernet frames and cannot join one. ",
                    "Route between the networks, or give guests virtual functions.");
    }
    InterfaceRequest request;
    request.place = item.place();
    request.selector = read_selector(item);
    request.selector.first_linked = item.first_linked.value_or(false);
    request.present = item.state.value_or(default_state) == "present";
    request.addresses = item.address.value_or(Strings());
    request.offset = item.within(item.offset, -kAnyOffset, kAnyOffset);
    request.prefix = item.within(item.prefix, 1, 128);
    request.mode = rdma::parse_ipoib_mode(item.mode.value_or(""));
    request.mtu = item.within(item.mtu, 68, 65520);
    request.dns = item.dns.value_or(Strings());
    for (const auto& route : item.routes.value_or(std::vector<InterfaceOptions::RoutesItem>())) {
        request.routes.push_back({route.to, route.via, route.within(route.metric, 0, INT32_MAX)});
    }
    if (item.bond) request.bond = read_bond(*item.bond);
    return request;
}

}  // namespace

IpoibSettings read_ipoib_settings(const IbIpoibOptions& options, bool check_mode) {
    IpoibSettings settings;
    for (const auto& item : options.interfaces) {
        settings.requests.push_back(read_interface_request(item, options.state));
    }
    settings.backend = options.backend;
    settings.exclude = options.exclude;
    if (const auto& base = options.base_address) {
        settings.base_address = Ip::parse(*base);
        if (!settings.base_address || settings.base_address->is_v6)
            throw Error("base_address is '", *base, "', but must be an IPv4 address such as 192.168.121.2.");
    }
    settings.source_routing = options.source_routing;
    const long wait = options.within(options.wait, 0, 3600);
    settings.wait = std::chrono::seconds(check_mode ? 0 : wait);
    return settings;
}

}  // namespace ibkit::net
