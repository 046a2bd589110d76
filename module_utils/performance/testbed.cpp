#include "performance/testbed.h"

#include <set>

#include "ansible/json.h"
#include "fabric/formats/topology_file.h"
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

Strings messages_about(const HostOptions& host, const std::string& check, const std::string& device,
                       bool errors_only = false) {
    Strings messages;
    for (const Json& item : host.findings) {
        Finding finding = read_finding(item);
        locate_old_host_finding(finding);
        if (errors_only && finding.severity != Severity::error) continue;
        if (finding.check == check && finding.location.device == device) messages.push_back(finding.message);
    }
    return messages;
}

std::optional<long> gpu_of(const HostOptions& host, const std::string& device) {
    const Json& gpus = host.gpus;
    if (!gpus.contains(device)) return std::nullopt;
    const Json& given = gpus[device];
    const auto index = parse_integer<uint8_t>(trim(plain_text(given)));
    if (index) return *index;
    throw Error(host.name, ": the GPU of ", device, " is ", to_text(given), ", but must be an index such as 0.");
}

TestPort read_port(const HostOptions& host, const Json& device, const Json& port) {
    TestPort read;
    const std::string name = device.at("name");
    read.endpoint = {host.name, host.address.value_or(host.name), name, port.at("number")};
    read.state = "active";
    if (const auto gbps = fact<double>(port, "rate_gbps"))
        read.rate = rdma::LinkRate{*gbps, fact<int>(port, "lanes"), fact<std::string>(port, "speed")};
    const Json link = device.value("pcie", Json());
    const Json best = device.value("pcie_max", Json());
    read.pcie = {fact<double>(link, "speed_gts"), fact<double>(best, "speed_gts"), fact<int>(link, "width"),
                 fact<int>(best, "width")};
    read.ceiling = read.ceiling_gbps().value_or(0);
    read.guid = rdma::Guid::parse(fact<std::string>(port, "guid").value_or(""));
    read.gpu = gpu_of(host, name);
    read.rate_is_named = !messages_about(host, "port_rate", name).empty();
    return read;
}

// A device that the user names may be RoCE, or a VF.
bool is_wanted(const Strings& named, const Json& device, const Json& port) {
    if (fact<std::string>(port, "state") != "active") return false;
    if (!named.empty()) return has_item(named, device.at("name").get<std::string>());
    return fact<std::string>(port, "link_layer") == "infiniband" && fact<bool>(device, "virtual_function") != true;
}

std::vector<TestPort> read_ports(const HostOptions& host, size_t first_slot) {
    std::vector<TestPort> ports;
    std::map<std::string, size_t> slots;
    std::map<size_t, Strings> slot_findings;
    std::set<size_t> slots_with_errors;
    for (const Json& device : host.devices) {
        const std::string name = device.at("name");
        const std::string address = fact<std::string>(device, "pci_address").value_or("");
        const std::string card = address.empty() ? name : address.substr(0, address.rfind('.'));
        const size_t slot = slots.emplace(card, first_slot + slots.size()).first->second;
        for (const auto& message : messages_about(host, "pcie", name)) slot_findings[slot].push_back(message);
        if (!messages_about(host, "pcie", name, true).empty()) slots_with_errors.insert(slot);
        for (const Json& port : device.at("ports")) {
            if (!is_wanted(host.only_devices, device, port)) continue;
            ports.push_back(read_port(host, device, port));
            ports.back().slot = slot;
        }
    }
    for (TestPort& port : ports) {
        port.slot_findings = slot_findings[port.slot];
        port.slot_has_error = slots_with_errors.contains(port.slot);
    }
    return ports;
}

}  // namespace

Testbed::Testbed(const HostList& hosts) {
    std::vector<std::vector<size_t>> by_host;
    std::set<std::string> seen;
    size_t slots = 0;
    for (const HostOptions& host : hosts) {
        const std::string& name = host.name;
        if (!seen.insert(name).second) throw Error("hosts has ", name, " twice. Name each host once.");
        auto& own = by_host.emplace_back();
        try {
            for (TestPort& port : read_ports(host, slots)) {
                own.push_back(ports.size());
                ports.push_back(std::move(port));
            }
        } catch (const Json::exception&) {
            throw Error("The devices of ", name, " are not as ib_facts returns them.");
        }
        slots += host.devices.size();
        const bool is_named = std::ranges::any_of(host.findings, [](const Json& one) {
            return one.value("check", "") == "port_state" && one.value("severity", "") == "error";
        });
        if (own.empty()) hosts_without_ports.push_back(name);
        if (own.empty() && is_named) hosts_with_named_faults.push_back(name);
    }
    assign_rails(by_host);
}

// By position, since names differ between hosts. But a host that lacks a port goes by the names that most hosts have:
// its other ports must not move to rails that may be other fabrics.
void Testbed::assign_rails(const std::vector<std::vector<size_t>>& by_host) {
    const auto names_of = [&](const std::vector<size_t>& own) {
        Strings names;
        for (const size_t port : own) names.push_back(cat(ports[port].endpoint.device, ":", ports[port].endpoint.port));
        return names;
    };
    std::map<Strings, size_t> layouts;
    for (const auto& own : by_host) {
        if (!own.empty()) ++layouts[names_of(own)];
    }
    if (layouts.empty()) return;
    const Strings usual = std::ranges::max_element(layouts, {}, [](const auto& entry) {
                              return std::pair(entry.second, entry.first.size());
                          })->first;
    for (const auto& own : by_host) {
        const Strings names = names_of(own);
        Strings order = names.size() == usual.size() ? names : usual;
        for (const std::string& name : names) {
            if (has_item(order, name)) continue;
            const auto vacant = std::ranges::find_if(order, [&](const auto& other) { return !has_item(names, other); });
            (vacant == order.end() ? order.emplace_back() : *vacant) = name;
        }
        rails.resize(std::max(rails.size(), order.size()));
        for (size_t index = 0; index < own.size(); ++index) {
            ports[own[index]].rail = std::ranges::find(order, names[index]) - order.begin();
            rails[ports[own[index]].rail].push_back(own[index]);
        }
    }
    for (const auto& rail : rails) {
        std::vector<double> ceilings{0, 0};
        for (const size_t port : rail) ceilings.push_back(ports[port].ceiling);
        std::ranges::nth_element(ceilings, ceilings.begin() + 1, std::greater());
        for (const size_t port : rail) ports[port].attainable = std::min(ports[port].ceiling, ceilings[1]);
    }
}

void Testbed::learn_fabric(std::string_view text, const std::string& file, const fabric::NameMap& names) {
    topology_ = fabric::parse_topology(text, file).topology;
    names_ = std::make_unique<fabric::Names>(topology_, names);
    if (fabric::is_snapshot(text)) {
        auto notes = fabric::parse_snapshot_notes(text, file);
        tables_ = std::move(notes.tables);
        for (const auto& finding : notes.findings) add_finding(finding);
    }
    std::map<rdma::Guid, fabric::PortRef> by_guid;
    for (uint32_t node = 0; node < topology_.nodes.size(); ++node) {
        for (const fabric::Port& port : topology_.nodes[node].ports) {
            if (!port.peer) continue;
            if (!topology_.nodes[node].is_switch()) {
                if (port.guid) by_guid[*port.guid] = {node, port.number};
            } else if (topology_.node(*port.peer).is_switch()) {
                exits_.push_back({node, port.number});
            }
        }
    }
    for (const fabric::PortRef exit : exits_) exit_gbps_.push_back(cable_gbps(exit));
    for (TestPort& port : ports) {
        const auto found = by_guid.find(port.guid.value_or(rdma::Guid()));
        if (!port.guid || found == by_guid.end()) continue;
        port.on_fabric = found->second;
        const auto peer = topology_.port(found->second).peer;
        if (peer && topology_.node(*peer).is_switch()) port.leaf = peer->node;
    }
}

void Testbed::add_finding(const fabric::SavedFinding& finding) {
    if (!has_item({"link_degraded", "counter_growth", "cable_errors"}, finding.check)) return;
    for (const auto& end : finding.ends) findings_.emplace(end, finding);
}

// 0 where the cable's rate is no excuse for a slow pair: it is unknown, or a fault.
double Testbed::cable_gbps(fabric::PortRef exit) const {
    constexpr std::array kLaneGbps{2.0, 4.0, 8.0, 10.0, 54.5 / 4, 25.0, 50.0, 100.0, 200.0};  // by fabric::Speed
    const auto [first, last] = findings_.equal_range({label(exit.node), exit.port});
    const bool is_degraded = std::any_of(first, last, [](const auto& entry) {
        return entry.second.check == "link_degraded" && entry.second.is_error && !entry.second.acknowledged;
    });
    const fabric::Port& port = topology_.port(exit);
    if (is_degraded || !port.speed) return 0;
    return port.lanes.value_or(0) * kLaneGbps.at(static_cast<size_t>(*port.speed));
}

Path Testbed::path(size_t sender, size_t receiver) const {
    const TestPort& from = ports[sender];
    const TestPort& to = ports[receiver];
    Path path{{sending(sender), receiving(receiver)}, {}, false, std::min(from.ceiling, to.ceiling)};
    if (!from.on_fabric || !to.on_fabric) return path;
    const auto route = fabric::follow_tables(topology_, tables_, *from.on_fabric, *to.on_fabric);
    path.known = !route.empty();
    for (size_t hop = 1; hop < route.size(); ++hop) {
        path.switches.push_back(route[hop].node);
        const auto exit = std::ranges::lower_bound(exits_, route[hop]);
        if (exit == exits_.end() || *exit != route[hop]) continue;
        const size_t index = exit - exits_.begin();
        path.parts.push_back(2 * ports.size() + index);
        if (exit_gbps_[index] > 0) path.ceiling = std::min(path.ceiling, exit_gbps_[index]);
    }
    return path;
}

std::vector<fabric::PortRef> Testbed::ends_of(Part part) const {
    const auto one = is_cable(part) ? exits_[part - 2 * ports.size()] : ports[port_of(part)].on_fabric;
    if (!one) return {};
    return {*one, topology_.port(*one).peer.value_or(*one)};
}

Part Testbed::whole(Part part) const {
    if (!is_cable(part)) return sending(port_of(part));
    const size_t reverse = std::ranges::lower_bound(exits_, ends_of(part).back()) - exits_.begin();
    return std::min(part, 2 * ports.size() + reverse);
}

std::string Testbed::link_name(Part part) const {
    const auto ends = ends_of(whole(part));
    return ends.empty() ? "" : names_->link(ends[0], ends[1]);
}

std::string Testbed::name_of(Part part) const {
    return is_cable(part) ? "the cable " + link_name(part) : ports[port_of(part)].endpoint.text();
}

std::vector<fabric::SavedFinding> Testbed::findings_on(Part part) const {
    std::vector<fabric::SavedFinding> found;
    for (const fabric::PortRef end : ends_of(part)) {
        const auto [first, last] = findings_.equal_range({label(end.node), end.port});
        for (auto entry = first; entry != last; ++entry) {
            if (std::ranges::count(found, entry->second.message, &fabric::SavedFinding::message) == 0)
                found.push_back(entry->second);
        }
    }
    return found;
}

}  // namespace ibkit::performance
