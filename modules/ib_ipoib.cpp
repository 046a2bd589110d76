#include "ansible/task.h"
#include "net/checkpoint.h"
#include "net/ipoib.h"

namespace ibkit {
namespace {

std::optional<rdma::Guid> read_guid(const Options& item) {
    if (!item.has("guid")) return std::nullopt;
    const Json& value = item.raw("guid");
    if (value.is_number_unsigned())
        return rdma::Guid{value.get<uint64_t>()};  // YAML reads an unquoted 0x... as a number
    if (const auto guid = rdma::Guid::parse(value.is_string() ? value.get<std::string>() : "")) return guid;
    throw Error(item.place(), ".guid is ", to_text(value),
                ", but must be 16 hexadecimal digits, such as '0x0c42a10300a1b2c4'.");
}

net::PortSelector read_selector(const Options& item) {
    net::PortSelector selector;
    selector.name = item.word("name");
    selector.device = item.word("device");
    selector.port = item.number("port", 1, 254);
    selector.guid = read_guid(item);
    if (const auto address = item.optional_text("pci_address")) {
        selector.pci_address = rdma::PciAddress::from_option(item.place() + ".pci_address", *address);
    }
    if (const auto slot = item.optional_text("slot"))
        selector.slot = rdma::NicName::from_option(item.place() + ".slot", *slot);
    if (item.has("pkey")) {
        const Json& pkey = item.raw("pkey");
        selector.pkey = net::parse_pkey(item.place() + ".pkey", trim(plain_text(pkey)));
    }
    return selector;
}

// A name, or a map of the options by which an item names its port.
net::PortSelector read_member(const Json& given, const std::string& place) {
    const Json item_options = Json::parse(kOptionTable).at("interfaces").at("suboptions");
    Json table = {{place, {{"type", "dict"}}}};
    for (const char* name : {"name", "device", "pci_address", "port", "guid", "slot"}) {
        table[place]["suboptions"][name] = item_options.at(name);
    }
    const Json valid = validate_options(table, {{place, given.is_object() ? given : Json{{"name", given}}}});
    return read_selector(Options(valid.at(place), place));
}

net::BondRequest read_bond(const Options& bond) {
    constexpr long kLongestDelay = 600'000;
    net::BondRequest request;
    for (const Json& member : bond.raw("members")) {
        request.members.push_back(read_member(member, cat(bond.place(), ".members[", request.members.size(), "]")));
    }
    if (bond.has("primary")) request.primary = read_member(bond.raw("primary"), bond.place() + ".primary");
    request.mode = bond.text("mode");
    request.settings.miimon = bond.number("miimon", 1, kLongestDelay).value_or(1);
    request.settings.updelay = bond.number("updelay", 0, kLongestDelay).value_or(0);
    request.settings.downdelay = bond.number("downdelay", 0, kLongestDelay).value_or(0);
    request.settings.use_carrier = bond.flag("use_carrier");
    return request;
}

net::InterfaceRequest read_request(const Options& item, const std::string& default_state) {
    constexpr long kAnyOffset = 1L << 50;  // the sum is what is judged
    if (item.has("bridge")) {
        throw Error(item.place(), " asks for a bridge, but IPoIB carries no Ethernet frames and cannot join one. ",
                    "Route between the networks, or give guests virtual functions.");
    }
    net::InterfaceRequest request;
    request.place = item.place();
    request.selector = read_selector(item);
    request.present = item.optional_text("state").value_or(default_state) == "present";
    request.addresses = item.texts("address");
    request.offset = item.number("offset", -kAnyOffset, kAnyOffset);
    request.prefix = item.number("prefix", 1, 128);
    request.mode = rdma::parse_ipoib_mode(item.optional_text("mode").value_or(""));
    request.mtu = item.number("mtu", 68, 65520);
    request.dns = item.texts("dns");
    for (const auto& route : item.items("routes")) {
        request.routes.push_back({route.text("to"), route.optional_text("via"), route.number("metric", 0, INT32_MAX)});
    }
    if (item.has("bond")) request.bond = read_bond(Options(item.raw("bond"), item.place() + ".bond"));
    return request;
}

net::IpoibSettings read_settings(const Task& task) {
    net::IpoibSettings settings;
    for (const auto& item : task.options.items("interfaces")) {
        settings.requests.push_back(read_request(item, task.options.text("state")));
    }
    settings.backend = task.options.text("backend");
    if (const auto base = task.options.optional_text("base_address")) {
        settings.base_address = net::Ip::parse(*base);
        if (!settings.base_address || settings.base_address->is_v6)
            throw Error("base_address is '", *base, "', but must be an IPv4 address such as 192.168.121.2.");
    }
    settings.source_routing = task.options.flag("source_routing");
    const long wait = task.options.number("wait", 0, 3600).value_or(0);
    settings.wait = std::chrono::seconds(task.check_mode ? 0 : wait);
    return settings;
}

void converge_or_roll_back(Task& task, net::Links& links, const net::Managers& managers,
                           const std::vector<net::Target>& targets) {
    const bool allow_disconnect = task.options.flag("allow_disconnect");
    std::optional<net::Checkpoint> checkpoint;
    try {
        task.converge([&] {
            Plan plan = net::plan_ipoib(task.host, links, managers, targets, allow_disconnect);
            if (!task.check_mode && !plan.steps.empty() && !checkpoint)
                checkpoint.emplace(task.host, links, managers, targets);
            return plan;
        });
    } catch (const Error& error) {
        if (!checkpoint) throw;
        const Strings faults = checkpoint->roll_back(allow_disconnect);
        task.result["rolled_back"] = faults.empty();
        throw Error(error.what(), faults.empty() ? " The files and the interfaces are as they were before."
                                                 : " Going back failed too: " + join(faults, " "));
    }
}

Json describe(const net::Target& target, const net::Live& live) {
    const net::Interface& interface = target.interface;
    Json item = {{"name", interface.name}, {"addresses", net::texts_of(interface.addresses)}};
    if (!target.backend) {
        item["state"] = "absent";
        return item;
    }
    item["mode"] = rdma::name_of(interface.mode);
    item["mtu"] = live.expected_mtu(interface);
    item["backend"] = target.backend->name();
    item["waiting"] = live.is_waiting(interface);
    if (const net::Bond* bond = interface.as_bond()) item["members"] = bond->members;
    return item;
}

}  // namespace

void run_module(Task& task) {
    const net::IpoibSettings settings = read_settings(task);
    const auto links = net::kernel_links();
    const auto addresses = net::resolve_all_addresses(settings, *links);
    task.result["addresses"] = Json::array();
    for (const auto& of_one : addresses) {
        for (const auto& address : of_one) task.result["addresses"].push_back(address.text());
    }

    task.lock("network");
    const net::Managers managers(task.host);
    const auto targets = net::resolve_targets(task.host, *links, managers, settings, addresses);
    converge_or_roll_back(task, *links, managers, targets);

    task.result["interfaces"] = Json::array();
    for (const auto& target : targets) {
        if (target.request) task.result["interfaces"][*target.request] = describe(target, {task.host.files, *links});
    }
}

}  // namespace ibkit
