#include "bringup/host_index.h"

#include "fabric/names.h"

namespace ibkit::bringup {

HostIndex::HostIndex(Cluster& cluster) {
    for (const auto& member : cluster.members()) {
        add(member.name, member.name);
        for (const auto& name : cluster.host(member.name).own_names()) add(name, member.name);
    }
}

void HostIndex::add(const std::string& name, const std::string& host) {
    for (const auto& key : fabric::Names::keys_of(name)) hosts_[key].insert(host);
}

std::set<std::string> HostIndex::find(const std::string& name) const {
    for (const auto& key : fabric::Names::keys_of(name)) {
        if (hosts_.contains(key)) return hosts_.at(key);
    }
    return {};
}

std::set<std::string> HostIndex::find_label(const std::string& label) const {
    if (const size_t guid = label.rfind("0x"); guid != std::string::npos) {
        if (auto hosts = find(label.substr(guid, 18)); !hosts.empty()) return hosts;
    }
    return find(label.substr(0, label.find(' ')));
}

}  // namespace ibkit::bringup
