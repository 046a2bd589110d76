#include "bringup/cluster.h"

#include "facts/physical_port.h"
#include "net/address.h"

namespace ibkit::bringup {
namespace {

const Json& part_of(const Json& object, const char* key) {
    static const Json nothing;
    return object.contains(key) ? object[key] : nothing;
}

std::string text_in(const Json& object, const char* key) {
    return part_of(object, key).is_null() ? "" : plain_text(object[key]);
}

}  // namespace

void ClusterHost::take_facts(const ModuleResult& result) {
    if (result.has("ansible_facts")) facts = result["ansible_facts"].at("infiniband");
}

Call read_facts(const ClusterHost& host) {
    return {"ib_facts", {{"exclude", host.variables["infiniband_exclude_devices"]}, {"counters", false}}};
}

Json host_check_options(const ClusterHost& host) {
    return host.variables.as_options({{"exclude", "infiniband_exclude_devices"},
                                      {"ports", "infiniband_expected_ports"},
                                      {"rate_gbps", "infiniband_expected_rate_gbps"},
                                      {"skip_checks", "infiniband_skip_host_checks"}});
}

std::vector<AdapterFacts> ClusterHost::adapters() const {
    std::vector<AdapterFacts> all;
    for (const Json& device : part_of(facts, "devices")) {
        if (device.at("virtual_function") == true) continue;
        all.push_back({device.at("name"), text_in(device, "pci_address"), text_in(device, "psid"),
                       text_in(device, "firmware_version")});
    }
    return all;
}

Strings ClusterHost::own_names() const {
    Strings names = infiniband_guids();
    for (const Json& device : part_of(facts, "devices")) names.push_back(text_in(device, "node_guid"));
    names.push_back(text_in(facts, "hostname"));
    std::erase(names, "");
    return names;
}

std::vector<PortFacts> ClusterHost::ports() const {
    std::vector<PortFacts> all;
    for (const Json& device : part_of(facts, "devices")) {
        if (device.at("virtual_function") == true) continue;
        for (const Json& port : device.at("ports")) {
            all.push_back({{device.at("name"), text_in(device, "pci_address"), port.at("number")},
                           port.at("cluster_port") == true,
                           text_in(port, "state"),
                           text_in(port, "guid"),
                           ibkit::facts::physical_port_of(facts.at("devices").get_ref<const Json::array_t&>(), device,
                                                          port.at("number"))});
        }
    }
    return all;
}

Strings ClusterHost::infiniband_guids() const {
    Strings guids;
    for (const PortFacts& port : ports()) {
        if (port.is_cluster_port && !port.guid.empty()) guids.push_back(port.guid);
    }
    return guids;
}

CanaryPorts ClusterHost::linked_ports() const {
    CanaryPorts linked;
    for (const PortFacts& port : ports()) {
        if (port.has_link()) linked.push_back(port.place);
    }
    return linked;
}

Strings ClusterHost::lost_links(const CanaryPorts& had) const {
    const auto now = ports();
    Strings lost;
    for (const auto& link : had) {
        // By address, since another driver may give other names.
        const auto port = std::ranges::find_if(now, [&](const PortFacts& one) {
            return one.place.pci_address == link.pci_address && one.place.port == link.port;
        });
        if (port != now.end() && (!port->is_cluster_port || port->has_link())) continue;
        lost.push_back(
            cat(link.device, " port ", link.port, " had a link, and is ", port == now.end() ? "gone" : "down", " now"));
    }
    return lost;
}

bool ClusterHost::has_infiniband() const {
    const bool is_guest = adapters().empty();  // it has virtual functions at most
    for (const Json& device : part_of(facts, "devices")) {
        for (const Json& port : device.at("ports")) {
            if (port.at("cluster_port") == true || (is_guest && port.at("link_layer") == "infiniband")) return true;
        }
    }
    return !part_of(facts, "infiniband_cards").empty();
}

bool ClusterHost::wants_infiniband() const {
    return has_infiniband() || std::ranges::any_of(variables["infiniband_port_protocols"], [](const Json& item) {
               return !item.is_object() || !lower(trim(plain_text(item.value("protocol", Json())))).starts_with("eth");
           });
}

Claims ClusterHost::claims() const {
    Claims all{name, dry_run["ib_ipoib"].texts("addresses"), infiniband_guids(), dry_run["ib_sriov"].texts("guids")};
    if (dry_run.has("ib_ipoib")) return all;
    for (const Json& interface : part_of(facts, "interfaces")) {
        for (const Json& text : interface.at("addresses")) {
            const auto address = net::Address::parse(plain_text(text));
            if (address && !address->ip.is_link_local_v6()) all.addresses.push_back(address->text());
        }
    }
    return all;
}

std::vector<InterfaceRow> ClusterHost::interfaces() const {
    for (const char* stage : {"configure", "interfaces"}) {
        if (const Record* record = find(stage); record != nullptr && record->ok()) return record->data.interfaces;
    }
    return {};
}

const Record* ClusterHost::find(const std::string& stage) const {
    const auto found = records.find(stage);
    return found == records.end() ? nullptr : &found->second;
}

bool ClusterHost::has_failed() const {
    return std::ranges::any_of(records, [](const auto& entry) { return !entry.second.ok(); });
}

Cluster::Cluster(const Mailbox& mailbox, const std::vector<Member>& members) : mailbox_(mailbox) {
    for (const Member& member : members) add(member);
}

void Cluster::add(const Member& member) {
    if (positions_.emplace(member.name, members_.size()).second) members_.push_back(member);
}

Strings Cluster::names(Standing standing) const {
    Strings all;
    for (const Member& member : members_) {
        if (member.standing == standing) all.push_back(member.name);
    }
    return all;
}

std::vector<ClusterHost*> Cluster::in_run() {
    std::vector<ClusterHost*> hosts;
    for (const auto& name : names(Standing::in_run)) hosts.push_back(&host(name));
    return hosts;
}

std::vector<ClusterHost*> Cluster::in_run_and_references() {
    std::vector<ClusterHost*> hosts = in_run();
    for (const auto& name : names(Standing::reference)) hosts.push_back(&host(name));
    return hosts;
}

}  // namespace ibkit::bringup
