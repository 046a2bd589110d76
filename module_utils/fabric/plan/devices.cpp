#include "fabric/plan/devices.h"

#include <set>

namespace ibkit::fabric {
namespace {

class DeviceFinder {
  public:
    DeviceFinder(const CablePlan& plan, const Site& site) : plan_(plan), site_(site), owners_(plan.cables.size()) {}

    std::vector<PlannedDevice> run() {
        for (uint32_t cable = 0; cable < plan_.cables.size(); ++cable) {
            for (const uint8_t side : {0, 1}) {
                const uint32_t device = owners_[cable].at(side) = find_or_add(EndRef{cable, side}.in(plan_));
                devices_[device].ends.push_back({cable, side});
            }
        }
        for (PlannedDevice& device : devices_) device.kind = kind_of(device);
        return std::move(devices_);
    }

  private:
    uint32_t find_or_add(const PlannedEnd& end) {
        const std::string name = folded(end.node);
        const std::string key = end.guid ? cat(name, "\n", *end.guid) : name;
        if (const auto found = indexes_.find(key); found != indexes_.end()) return found->second;
        // A GUID need not be repeated on each row of its node. Beside a device, it is only that adapter's.
        const bool is_whole = end.device.empty() && !name.empty();
        const auto namesake = is_whole ? indexes_.find(name) : indexes_.end();
        const bool same = namesake != indexes_.end() && !devices_[namesake->second].guid;
        const uint32_t index = same ? namesake->second : devices_.size();
        if (!same) devices_.emplace_back();
        devices_[index].guid = end.guid;
        indexes_.emplace(key, index);
        if (is_whole) indexes_.emplace(name, index);
        return index;
    }

    NodeKind kind_of(const PlannedDevice& device) const {
        const PlannedEnd& first = device.ends.front().in(plan_);
        const bool is_host = site_.has_host(first.node);
        if (site_.find_switch(first) && !is_host) return NodeKind::switch_node;
        for (const EndRef end : device.ends) {
            if (!end.in(plan_).device.empty()) return NodeKind::adapter;
            if (const auto kind = end.in(plan_).kind) return *kind;
        }
        return !is_host && looks_like_switch(device) ? NodeKind::switch_node : NodeKind::adapter;
    }

    int number_at(EndRef end) const {
        constexpr int kOfLabel = 99;
        const auto label = parse_port_label(end.in(plan_).port);
        return !label ? 0 : label->is_number() ? label->parts[0] : kOfLabel;
    }

    // A host that has several adapters may be listed with a number for each.
    bool looks_like_switch(const PlannedDevice& device) const {
        const std::string name = lower(device.ends.front().in(plan_).node);
        const auto has_word = [&](std::initializer_list<std::string_view> parts) {
            return std::ranges::any_of(parts, [&](auto part) { return contains(name, part); });
        };
        const auto leads_to_adapter = [&](EndRef end) {
            const EndRef far = end.far_end();
            const bool is_only_cable = devices_[owners_[far.cable].at(far.side)].ends.size() == 1;
            return !far.in(plan_).device.empty() || (is_only_cable && number_at(far) <= 2);
        };
        int highest = 0;
        for (const EndRef end : device.ends) highest = std::max(highest, number_at(end));
        const bool by_name = !has_word({" mlx", " hca"}) && has_word({"mf0;", "leaf", "spine", "core", "sw"});
        const bool host_by_name = highest <= 16 && has_word({"node", "host", "gpu", "dgx"});
        return (highest > 8 && !host_by_name) || (by_name && highest != 1) ||
               (device.ends.size() > 1 && std::ranges::any_of(device.ends, leads_to_adapter));
    }

    const CablePlan& plan_;
    const Site& site_;
    std::vector<PlannedDevice> devices_;
    std::vector<std::array<uint32_t, 2>> owners_;  // by cable and side
    std::unordered_map<std::string, uint32_t> indexes_;
};

// A switch that the fabric does not name is one of those that the plan does not name.
class PanelGuesser {
  public:
    PanelGuesser(const CablePlan& plan, const Site& site, std::vector<bool> named)
        : plan_(plan), site_(site), named_(std::move(named)) {
        for (uint32_t index = 0; index < named_.size(); ++index) {
            const Node& node = site.topology.nodes[index];
            if (!node.is_switch() || named_[index] || director_chip(node)) continue;
            const bool is_leaf = std::ranges::any_of(
                node.ports, [&](const Port& port) { return port.peer && is_host(site.topology.node(*port.peer)); });
            for (const Panel panel : possible_panels(node)) {
                of_all_.insert(panel);
                if (!is_leaf) of_spines_.insert(panel);
            }
        }
    }

    std::vector<Panel> panels_of(const PlannedDevice& device, bool plan_has_hosts) const {
        std::map<std::vector<Panel>, size_t> votes;
        bool has_hosts = false;
        for (const EndRef end : device.ends) {
            const PlannedEnd& far = end.far_end().in(plan_);
            has_hosts |= !far.device.empty() || site_.has_host(far.node);
            for (const uint32_t adapter : site_.adapters_of(far.node)) {
                const auto& ports = site_.topology.nodes[adapter].ports;
                const auto peer = ports.empty() ? std::nullopt : ports.front().peer;
                if (peer && !named_[peer->node]) ++votes[possible_panels(site_.topology.node(*peer))];
            }
        }
        if (!votes.empty()) return std::ranges::max_element(votes, {}, [](auto& vote) { return vote.second; })->first;
        const std::set<Panel>& panels = plan_has_hosts && !has_hosts ? of_spines_ : of_all_;
        return {panels.begin(), panels.end()};
    }

  private:
    const CablePlan& plan_;
    const Site& site_;
    std::vector<bool> named_;  // by the fabric's node
    std::set<Panel> of_all_, of_spines_;
};

}  // namespace

std::vector<PlannedDevice> devices_of(const CablePlan& plan, const Site& site) {
    return DeviceFinder(plan, site).run();
}

std::vector<PlannedSwitch> switches_of(const std::vector<PlannedDevice>& devices, const CablePlan& plan,
                                       const Site& site) {
    const auto on_fabric = [&](const PlannedDevice& device) {
        PlannedEnd end = device.ends.front().in(plan);
        end.guid = device.guid;
        return site.find_switch(end);
    };
    std::vector<bool> named(site.topology.nodes.size());
    bool has_hosts = false;
    for (const PlannedDevice& device : devices) {
        has_hosts |= device.kind == NodeKind::adapter;
        if (const auto node = device.kind == NodeKind::switch_node ? on_fabric(device) : std::nullopt)
            named[*node] = true;
    }
    const PanelGuesser guesser(plan, site, std::move(named));
    std::vector<PlannedSwitch> switches;
    for (const PlannedDevice& device : devices) {
        if (device.kind != NodeKind::switch_node) continue;
        const auto node = on_fabric(device);
        PlannedSwitch& planned = switches.emplace_back(PlannedSwitch{device.ends, {}, node.has_value()});
        planned.panels = node ? possible_panels(site.topology.nodes[*node]) : guesser.panels_of(device, has_hosts);
        // A chip that the plan names by itself, as core1/L16/U2, has numbers.
        const auto chip = node ? director_chip(site.topology.nodes[*node]) : std::nullopt;
        if (chip && short_name(chip->chassis) != short_name(device.ends.front().in(plan).node))
            planned.panels = {Panel::numbered};
    }
    return switches;
}

}  // namespace ibkit::fabric
