#include "bringup/host_ports.h"

namespace ibkit::bringup {
namespace {

Json ports_in_facts(const Json& facts) {
    Json ports = Json::array();
    for (const Json& device : facts.at("devices")) {
        if (device.at("virtual_function") == true) continue;
        for (const Json& port : device.at("ports")) {
            Json& item = ports.emplace_back(Json{{"device", device.at("name")}, {"port", port.at("number")}});
            if (port.at("link_layer") != "infiniband") continue;
            for (const char* key : {"guid", "interface"}) {
                if (!port.value(key, Json()).is_null()) item[key] = port[key];
            }
        }
    }
    return ports;
}

void add_stored_hosts(Job& job, Json& hosts) {
    std::set<Json> known;  // names and GUIDs
    for (const Json& host : hosts) {
        known.insert(host.at("host"));
        for (const Json& port : host.at("ports")) known.insert(port.value("guid", Json()));
    }
    const ModuleResult stored = job.on_manager({"ibkit", {{"install", false}, {"read_host_ports", true}}, true});
    for (const Json& host : stored["host_ports"]) {
        const bool has_left = !job.cluster.has(host.at("host")) && !job.settings.is_subset;
        // Its card may have moved to a host that was read.
        const bool is_outdated = std::ranges::any_of(
            host.at("ports"), [&](const Json& port) { return port.contains("guid") && known.contains(port["guid"]); });
        if (!has_left && !is_outdated && !known.contains(host.at("host"))) hosts.push_back(host);
    }
}

}  // namespace

bool has_rails(Job& job) {
    return std::ranges::any_of(job.cluster.in_run(), [](const ClusterHost* host) {
        return std::ranges::count_if(host->ports(), &PortFacts::has_link) > 1;
    });
}

Json host_ports(Job& job) {
    Json hosts = Json::array();
    bool is_whole_cluster = !job.settings.is_subset;
    for (const Cluster::Member& member : job.cluster.members()) {
        if (member.standing == Standing::no_infiniband) continue;
        const bool may_be_read = member.standing == Standing::in_run || member.name == job.state.manager;
        const ClusterHost* host = may_be_read ? &job.cluster.host(member.name) : nullptr;
        Json ports = host != nullptr && host->was_read() ? ports_in_facts(host->facts) : Json::array();
        is_whole_cluster &= !ports.empty();
        if (ports.empty()) continue;
        hosts.push_back({{"host", member.name}, {"hostname", host->facts.at("hostname")}, {"ports", std::move(ports)}});
    }
    if (!is_whole_cluster) add_stored_hosts(job, hosts);
    return hosts;
}

}  // namespace ibkit::bringup
