#include "fabric/known_hosts.h"

#include "fabric/names.h"

namespace ibkit::fabric {

void KnownHosts::add(KnownHost host, const std::string& hostname) {
    const size_t index = hosts_.size();
    for (const auto& name : {host.name, hostname}) {
        std::optional<size_t>& owner = by_name_.emplace(short_name(name), index).first->second;
        if (owner != index || name.empty()) owner.reset();
    }
    for (size_t port = 0; port < host.ports.size(); ++port) {
        if (const auto guid = host.ports[port].guid) by_guid_.emplace(guid->value, std::pair(index, port));
    }
    hosts_.push_back(std::move(host));
}

const KnownHost* KnownHosts::find(const std::string& name) const {
    const auto found = hosts_.empty() ? by_name_.end() : by_name_.find(short_name(name));
    return found != by_name_.end() && found->second ? &hosts_[*found->second] : nullptr;
}

std::pair<const KnownHost*, const KnownPort*> KnownHosts::owner_of(Guid guid) const {
    const auto found = by_guid_.find(guid.value);
    if (found == by_guid_.end()) return {};
    const KnownHost& host = hosts_[found->second.first];
    return {&host, &host.ports[found->second.second]};
}

}  // namespace ibkit::fabric
