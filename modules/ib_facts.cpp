#include "ansible/task.h"
#include "net/links.h"
#include "packages/driver_facts.h"
#include "rdma/interfaces.h"
#include "rdma/verbs.h"
#include "system/wait.h"

namespace ibkit {
namespace {

template <typename Kind>
Json named(const std::optional<Kind>& kind) {
    return kind ? Json(name_of(*kind)) : Json();
}

Json describe(const rdma::Counters& counters) {
    Json values = Json::object();
    for (const auto& [name, value] : counters) values[name] = or_null(value);
    return values;
}

Json describe(const Task& task, const rdma::Device& device, const rdma::Port& port, const rdma::PortMtu& mtu) {
    // A host can have a thousand VFs, and each counter is a command to the firmware.
    const bool counts = task.options.flag("counters") && !device.is_virtual_function;
    return {{"number", port.number},
            {"link_layer", named(port.link_layer)},
            {"state", named(port.state)},
            {"physical_state", or_null(port.physical_state)},
            {"rate_gbps", port.rate ? compact_number(port.rate->gbps) : Json()},
            {"lanes", port.rate ? or_null(port.rate->lanes) : Json()},
            {"speed", port.rate ? or_null(port.rate->speed) : Json()},
            {"guid", or_null(port.guid)},
            {"lid", or_null(port.lid)},
            {"sm_lid", or_null(port.sm_lid)},
            {"mtu", or_null(mtu.active)},
            {"max_mtu", or_null(mtu.maximum)},
            {"interface", or_null(port.interface)},
            {"counters", counts ? describe(rdma::read_counters(task.host.files, device, port)) : Json()},
            {"hw_counters", counts ? describe(rdma::read_hardware_counters(task.host.files, device, port)) : Json()}};
}

Json describe(const Task& task, const std::vector<rdma::Device>& devices) {
    auto mtus = rdma::query_port_mtus(devices);
    Json all = Json::array();
    for (const auto& device : devices) {
        Json ports = Json::array();
        for (const auto& port : device.ports)
            ports.push_back(describe(task, device, port, mtus[{device.name, port.number}]));
        const auto& pcie = device.pcie;
        all.push_back(
            {{"name", device.name},
             {"pci_address", or_null(device.pci_address)},
             {"psid", or_null(device.psid)},
             {"firmware_version", or_null(device.firmware_version)},
             {"model", or_null(device.model)},
             {"driver", or_null(device.driver)},
             {"node_guid", or_null(device.node_guid)},
             {"system_image_guid", or_null(device.system_guid)},
             {"numa_node", or_null(device.numa_node)},
             {"virtual_function", device.is_virtual_function},
             {"pcie", pcie ? Json{{"speed_gts", or_null(pcie->speed_gts)}, {"width", or_null(pcie->width)}} : Json()},
             {"pcie_max",
              pcie ? Json{{"speed_gts", or_null(pcie->max_speed_gts)}, {"width", or_null(pcie->max_width)}} : Json()},
             {"ports", ports}});
    }
    return all;
}

Json describe(const std::optional<rdma::ModuleBuild>& build) {
    if (!build) return nullptr;
    return {{"version", or_null(build->version)},
            {"srcversion", or_null(build->source_hash)},
            {"inbox", !build->out_of_tree}};
}

Json describe(const packages::DriverFacts& driver) {
    Json installed = describe(driver.on_disk);
    if (driver.on_disk) installed["file"] = driver.on_disk->file;
    return {{"module", driver.module}, {"stack", named(driver.stack)},      {"release", or_null(driver.release)},
            {"installed", installed},  {"loaded", describe(driver.loaded)}, {"needs", or_null(driver.needs())}};
}

void add_network(Task& task, Json& facts) {
    facts["interfaces"] = facts["default_ipv4"] = nullptr;
    try {
        const auto links = net::kernel_links();
        const auto route = links->default_route();
        Json interfaces = Json::array();
        for (const auto& link : links->list()) {
            if (route && route->link_index == link.index)
                facts["default_ipv4"] = {{"address", route->source.text()}, {"interface", link.name}};
            if (!link.is_infiniband) continue;
            interfaces.push_back({{"name", link.name},
                                  {"up", link.up},
                                  {"carrier", link.carrier},
                                  {"mtu", link.mtu},
                                  {"mode", named(rdma::read_ipoib_mode(task.host.files, link.name))},
                                  {"addresses", net::texts_of(link.addresses)}});
        }
        facts["interfaces"] = interfaces;
    } catch (const Error& error) {
        task.warn(cat("Interfaces and addresses are unknown. ", error.what()));
    }
}

// A port without a cable never comes up, so one active port is enough unless another is on its way.
bool links_have_settled(const std::vector<rdma::Device>& devices) {
    std::map<std::optional<rdma::PortState>, int> ports;
    for (const auto& device : devices) {
        for (const auto& port : device.ports) {
            if (port.is_infiniband() && !device.is_virtual_function) ++ports[port.state];
        }
    }
    return ports.empty() || (ports.contains(rdma::PortState::active) && !ports.contains(rdma::PortState::init) &&
                             !ports.contains(rdma::PortState::armed));
}

// It takes no subnet manager. A port that has become an Ethernet port is not waited for.
bool has_link(const std::vector<rdma::Device>& devices, const std::string& pci_address, long number) {
    return std::ranges::any_of(devices, [&](const rdma::Device& device) {
        return or_null(device.pci_address) == pci_address &&
               std::ranges::any_of(device.ports, [&](const rdma::Port& port) {
                   return port.number == number &&
                          (!port.is_infiniband() || (port.state && port.state != rdma::PortState::down));
               });
    });
}

}  // namespace

void run_module(Task& task) {
    const Strings exclude = task.options.texts("exclude");
    std::vector<rdma::Device> devices;
    wait_until(std::chrono::seconds(task.options.number("wait_for_links", 0, 3600).value_or(0)), [&] {
        devices = rdma::read_devices(task.host.files, exclude);
        if (!task.options.has("awaited_ports")) return links_have_settled(devices);
        return std::ranges::all_of(task.options.items("awaited_ports"), [&](const Options& port) {
            return has_link(devices, port.text("pci_address"), port.number("port", 1, 255).value_or(1));
        });
    });
    const Os os = read_os(task.host.files);
    const auto cards = rdma::read_cards(task.host.files, devices);
    Strings card_addresses, infiniband_cards;
    for (const auto& card : cards) {
        card_addresses.push_back(card.address().text());
        if (rdma::may_have_infiniband(task.host.files, card, devices, exclude))
            infiniband_cards.push_back(card.address().text());
    }
    const Strings families{"Debian", "RedHat", "other"};
    Json& facts = task.result["ansible_facts"]["infiniband"];
    facts = {{"devices", describe(task, devices)},
             {"cards", card_addresses},
             {"infiniband_cards", infiniband_cards},
             {"driver", describe(packages::read_driver_facts(task.host, os, cards))},
             {"os",
              {{"id", os.id.empty() ? Json() : Json(os.id)},
               {"version", os.version.empty() ? Json() : Json(os.version)},
               {"family", families.at(static_cast<size_t>(os.family))},
               {"architecture", os.architecture}}},
             {"kernel", os.kernel},
             {"reboot_reasons", RebootLedger::reasons_of_this_boot(task.host)}};
    add_network(task, facts);
}

}  // namespace ibkit
