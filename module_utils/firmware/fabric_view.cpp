#include "firmware/fabric_view.h"

#include <thread>

#include "system/error.h"

namespace ibkit::firmware {

bool FabricAccess::excludes(const Strings& keys) const {
    return std::ranges::any_of(keys, [&](const std::string& key) { return excluded.contains(key); });
}

bool FabricAccess::may_be_off(const Strings& keys) const {
    return std::ranges::any_of(keys, [&](const std::string& key) { return in_maintenance.contains(key); });
}

bool FabricAccess::may_lose_link(const Strings& keys) const {
    if (!may_cut_off || may_be_off(keys)) return true;
    return std::ranges::any_of(keys, [&](const std::string& key) { return may_cut_off->contains(key); });
}

fabric::Topology FabricAccess::scan_whole(std::chrono::sys_seconds calm_by) const {
    for (;; std::this_thread::sleep_for(std::chrono::seconds(1))) {
        const bool is_last = std::chrono::system_clock::now() >= calm_by;
        try {
            fabric::Topology topology = scan(settings);
            if (topology.unfinished.empty()) return topology;
            if (is_last) throw Error("The fabric is not fully known. ", topology.unfinished.front());
        } catch (const fabric::PortDown&) {
            if (is_last) throw;
        }
    }
}

FabricView::FabricView(const FabricAccess& access, fabric::Topology scanned)
    : scanned_(std::make_shared<const fabric::Topology>(std::move(scanned))),
      access(access),
      topology(*scanned_),
      names(topology, access.name_map) {
    for (uint32_t index = 0; index < topology.nodes.size(); ++index) {
        if (const auto guid = topology.nodes[index].guid) nodes_.emplace(*guid, index);
    }
}

std::optional<uint32_t> FabricView::find(rdma::Guid node) const {
    if (nodes_.count(node) != 1) return std::nullopt;
    return nodes_.find(node)->second;
}

std::vector<fabric::PortRef> FabricView::linked_ports(const FabricPart& part) const {
    std::vector<fabric::PortRef> found;
    const auto node = find(part.node);
    if (!node) return found;
    for (const fabric::Port& port : topology.nodes[*node].ports) {
        const bool belongs = part.ports.empty() || has_item(part.ports, port.number);
        if (belongs && port.peer && !fabric::is_aggregation_node(topology.node(*port.peer)))
            found.push_back({*node, port.number});
    }
    return found;
}

bool FabricView::is_excluded(const FabricPart& part) const {
    if (access.excluded.empty()) return false;
    const auto node = find(part.node);
    if (node && access.excludes(names.keys(*node))) return true;
    return !part.ports.empty() && std::ranges::any_of(linked_ports(part), [&](fabric::PortRef port) {
        return access.excludes(names.keys(topology.port(port).peer.value().node));
    });
}

fabric::KnownDevices FabricView::known_devices(const Strings& others) const {
    fabric::KnownDevices known;
    known.add(topology, names);
    known.add(others);
    return known;
}

void FabricView::require_excluded(const Strings& others) const {
    const Strings unseen = known_devices(others).unmatched(access.must_exist);
    if (unseen.empty()) return;
    // A host gets its link and its name from the stages before.
    throw MissingPrerequisite("exclude names ", some_of(unseen), ", but no device that can be seen goes by that. ",
                              "Correct the name, or give the GUID. What may be switched off belongs in maintenance ",
                              "(in a bring-up: infiniband_maintenance).");
}

bool FabricView::is_routed() const {
    return topology.origin && topology.port(*topology.origin).state == fabric::PortState::active;
}

FabricView FabricView::rescanned() const {
    try {
        return {access, access.scan(settings)};
    } catch (const Error&) {
        return {access, {}};
    }
}

bool FabricView::watch(std::chrono::seconds limit, const std::function<bool(const FabricView&)>& condition) const {
    constexpr std::chrono::milliseconds kLongestPause{5000};  // a scan is a burden on a fabric that is being rerouted
    const auto deadline = std::chrono::steady_clock::now() + limit;
    for (std::chrono::milliseconds pause{200};; pause = std::min(pause * 5 / 4, kLongestPause)) {
        const bool is_last = std::chrono::steady_clock::now() >= deadline;
        if (condition(rescanned())) return true;
        if (is_last) return false;
        std::this_thread::sleep_for(pause);
    }
}

std::optional<FabricPart> find_switch(const FabricView& fabric, const std::string& host_name) {
    const std::string whole = lower(host_name);
    const bool is_address = whole.find_first_not_of("0123456789.") == std::string::npos;
    for (const std::string& wanted : {whole, is_address ? whole : whole.substr(0, whole.find('.'))}) {
        std::vector<rdma::Guid> found;
        for (uint32_t index = 0; index < fabric.topology.nodes.size(); ++index) {
            const fabric::Node& node = fabric.topology.nodes[index];
            if (node.is_switch() && node.guid && has_item(fabric.names.spellings(index), wanted))
                found.push_back(*node.guid);
        }
        if (found.size() == 1) return FabricPart{found.front()};
    }
    return std::nullopt;
}

}  // namespace ibkit::firmware
