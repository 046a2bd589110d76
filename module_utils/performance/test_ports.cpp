#include "performance/test_ports.h"

#include "ansible/json.h"
#include "facts/physical_port.h"
#include "results/migration.h"
#include "results/module_results.h"

namespace ibkit::performance {
namespace {
using HostOptions = IbPerfPlanOptions::HostsItem;

template <typename Value>
std::optional<Value> fact(const Json& object, const char* key) {
    const auto found = object.find(key);
    return found == object.end() || found->is_null() ? std::nullopt : std::optional(found->get<Value>());
}

std::string text_fact(const Json& object, const char* key) { return fact<std::string>(object, key).value_or(""); }

Findings findings_about(const HostOptions& host, const std::string& check, const std::string& device) {
    Findings found;
    for (const Json& item : host.findings) {
        Finding finding = read_finding(item);
        locate_old_host_finding(finding);
        if (finding.check == check && finding.location.device == device) found.push_back(std::move(finding));
    }
    return found;
}

std::optional<long> gpu_of(const HostOptions& host, const std::string& device) {
    const Json& gpus = host.gpus;
    if (!gpus.contains(device)) return std::nullopt;
    const Json& given = gpus[device];
    const auto index = parse_integer<uint8_t>(trim(plain_text(given)));
    if (index) return *index;
    throw Error(host.name, ": the GPU of ", device, " is ", to_text(given), ", but must be an index such as 0.");
}

std::string card_of(const Json& device) {
    const std::string address = text_fact(device, "pci_address");
    return address.empty() ? device.at("name").get<std::string>() : address.substr(0, address.rfind('.'));
}

void read_pcie(TestPort& read, const Json& device) {
    const Json link = device.value("pcie", Json());
    const Json best = device.value("pcie_max", Json());
    read.pcie = {fact<double>(link, "speed_gts"), fact<double>(best, "speed_gts"), fact<int>(link, "width"),
                 fact<int>(best, "width")};
    const auto add_feed = [&](const std::string& name, const rdma::PcieLink& pcie) {
        if (const auto gbps = perftest::payload_gbps(pcie)) read.feeds.push_back({name, *gbps});
    };
    add_feed(read.card, read.pcie);
    const Json bridges = device.value("pcie_bridges", Json());
    for (const Json& bridge : bridges) {
        const rdma::PcieLink pcie{fact<double>(bridge, "speed_gts"), fact<double>(bridge, "max_speed_gts"),
                                  fact<int>(bridge, "width"), fact<int>(bridge, "max_width")};
        if (&bridge == &bridges.front()) read.slot = pcie;
        if (read.gpu) return;  // its traffic turns off at the nearest PCIe switch
        read.bridges.push_back(pcie);
        add_feed(text_fact(bridge, "address"), pcie);
    }
}

TestPort read_port(const HostOptions& host, const Json& device, const Json& port) {
    TestPort read;
    const std::string name = device.at("name");
    read.endpoint = {host.name, host.address.value_or(host.name), name, port.at("number")};
    if (const auto gbps = fact<double>(port, "rate_gbps"))
        read.rate = rdma::LinkRate{*gbps, fact<int>(port, "lanes"), fact<std::string>(port, "speed")};
    read.guid = rdma::Guid::parse(text_fact(port, "guid"));
    read.gpu = gpu_of(host, name);
    read.model = text_fact(device, "model");
    read.card = card_of(device);
    read.subnet = cat(text_fact(port, "link_layer"), " ", text_fact(port, "subnet_prefix"), " ",
                      fact<long>(port, "sm_lid").value_or(0));
    read.is_virtual = fact<bool>(device, "virtual_function") == true;
    read.is_reference = host.reference;
    read.rate_is_named = !findings_about(host, "port_rate", name).empty();
    read_pcie(read, device);
    read.ceiling = read.ceiling_gbps().value_or(0);
    return read;
}

// A device that the user names may be RoCE, or a VF.
bool is_wanted(const Strings& named, const Json& device, const Json& port) {
    if (!named.empty()) return has_item(named, device.at("name").get<std::string>());
    const bool is_physical =
        text_fact(port, "link_layer") == "infiniband" && fact<bool>(device, "virtual_function") != true;
    return fact<bool>(port, "cluster_port").value_or(is_physical);
}

}  // namespace

HostPorts read_host_ports(const HostOptions& host) {
    HostPorts ports;
    std::map<std::string, Findings> by_card;
    try {
        for (const Json& device : host.devices) {
            std::ranges::copy(findings_about(host, "pcie", device.at("name")),
                              std::back_inserter(by_card[card_of(device)]));
            for (const Json& port : device.at("ports")) {
                if (!is_wanted(host.only_devices, device, port)) continue;
                TestPort read = read_port(host, device, port);
                if (!read.is_virtual)
                    read.physical_port = facts::physical_port_of(host.devices, device, read.endpoint.port);
                if (const auto gbps = read.link_gbps(); gbps && !read.physical_port.empty())
                    read.feeds.push_back({read.physical_port, *gbps});
                if (text_fact(port, "state") == "active") {
                    ports.active.push_back(std::move(read));
                } else {
                    ports.inactive.push_back(read.name_in_host());
                }
            }
        }
    } catch (const Json::exception&) {
        throw Error("The devices of ", host.name, " are not as ib_facts returns them.");
    }
    for (TestPort& port : ports.active) {
        for (const Finding& finding : by_card[port.card]) port.slot_findings.push_back(finding.message);
        port.slot_has_error = has_error(by_card[port.card]);
    }
    return ports;
}

}  // namespace ibkit::performance
