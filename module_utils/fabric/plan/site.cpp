#include "fabric/plan/site.h"

#include "fabric/panel.h"

namespace ibkit::fabric {

Site::Site(const Topology& topology, const Names& names, const KnownHosts& hosts)
    : topology(topology), hosts(hosts), names_(names) {
    for (uint32_t index = 0; index < topology.nodes.size(); ++index) {
        const Node& node = topology.nodes[index];
        for (const Guid guid : guids_of(node)) by_guid_.emplace_back(guid, index);
        if (!names.host(index).empty()) adapters_[names.host(index)].push_back(index);
        if (!node.is_switch()) continue;
        for (const auto& name : names.spellings(index)) switches_.emplace(short_name(name), index);
        if (const auto chip = director_chip(node); chip && chip->is_leaf)
            switches_.emplace(short_name(chip->chassis), index);
    }
    std::ranges::sort(by_guid_);
}

std::optional<uint32_t> Site::owner_of(Guid guid) const {
    const auto found = std::ranges::lower_bound(by_guid_, std::pair(guid, uint32_t{0}));
    return found != by_guid_.end() && found->first == guid ? std::optional(found->second) : std::nullopt;
}

std::optional<uint32_t> Site::find_switch(const PlannedEnd& end) const {
    const auto owner = end.guid ? owner_of(*end.guid) : std::nullopt;
    if (owner && topology.nodes[*owner].is_switch()) return owner;
    const auto found = switches_.find(short_name(end.node));
    return found != switches_.end() ? std::optional(found->second) : std::nullopt;
}

bool Site::has_host(const std::string& name) const { return !adapters_of(name).empty() || hosts.find(name) != nullptr; }

const std::vector<uint32_t>& Site::adapters_of(const std::string& host) const {
    static const std::vector<uint32_t> kNone;
    const std::string name = short_name(host);
    const auto found = adapters_.find(name.substr(0, name.find(' ')));
    return found != adapters_.end() ? found->second : kNone;
}

bool Site::has_adapter(const std::string& host, const std::string& device) const {
    const std::string wanted = lower(device);
    return std::ranges::any_of(adapters_of(host), [&](uint32_t node) { return lower(names_.device(node)) == wanted; });
}

const KnownPort* Site::find_port(const std::string& host, const std::string& name, uint8_t number) const {
    const KnownHost* known = hosts.find(host);
    if (known == nullptr) return nullptr;
    const std::string wanted = lower(name);
    const auto found = std::ranges::find_if(known->ports, [&](const KnownPort& port) {
        return port.guid &&
               ((lower(port.device) == wanted && port.number == number) || lower(port.interface) == wanted);
    });
    return found != known->ports.end() ? &*found : nullptr;
}

}  // namespace ibkit::fabric
