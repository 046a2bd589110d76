#include <cstring>

#include "exports/formats.h"
#include "fabric/formats/cable_list.h"
#include "fabric/panel.h"

namespace ibkit::exports {
namespace {

class CableNamer {
  public:
    CableNamer(const Fabric& fabric, const fabric::KnownHosts& known)
        : fabric_(fabric), topology_(fabric.found.topology), known_(known) {
        for (const auto& [end, planned] : fabric.planned) {
            planned_nodes_.emplace(end.node, planned.node);
            if (!planned.port.empty()) labelled_.insert(end.node);
        }
    }

    // The cells of one side.
    std::string side(fabric::PortRef end) {
        const auto [device, interface] = topology_.node(end).is_switch() ? at_switch(end) : at_host(end);
        return cat(fabric::as_cell(device), ",dcim.interface,", fabric::as_cell(interface));
    }

    const std::set<std::string>& by_guid() const { return by_guid_; }

  private:
    // Empty if it does not tell the node from others.
    std::string clear_name(uint32_t node) const {
        if (planned_nodes_.contains(node)) return planned_nodes_.at(node);
        const bool is_clear = fabric_.found.names.is_named_uniquely(node) || fabric_.found.names.name(node).empty();
        return is_clear || !topology_.nodes[node].guid ? fabric_.name_of_node(node) : "";
    }

    std::string guid_for(uint32_t node) {
        const auto guids = fabric::guids_of(topology_.nodes[node]);
        return *by_guid_.insert(guids.empty() ? fabric_.found.names.label(node) : guids.front().text()).first;
    }

    std::string planned_label(fabric::PortRef end) const {
        if (const auto planned = fabric_.planned.find(end); planned != fabric_.planned.end())
            return planned->second.port;
        const fabric::PlanWord& stored = topology_.port(end).label;
        return stored ? *stored : "";
    }

    PlannedWords at_switch(fabric::PortRef end) {
        const fabric::Node& node = topology_.node(end);
        std::string name = clear_name(end.node);
        if (name.empty()) name = guid_for(end.node);
        const std::string label = planned_label(end);
        // A director's label tells the chip, and without one each chip is a device.
        if (fabric::director_chip(node))
            return label.empty() ? PlannedWords{name, cat(end.port)}
                                 : PlannedWords{name.substr(0, name.find('/')), label};
        if (!label.empty()) return {name, label};
        // On a split QM8700, 21 may be a cage or a port, and 1/2 a cage or a half.
        const std::string panel = fabric::panel_label(node, end.port);
        if (fabric::panel_of(node) == fabric::Panel::split_hdr)
            return {name, panel.empty() ? cat("P", end.port) : "IB1/" + panel};
        return {name, labelled_.contains(end.node) && !panel.empty() ? panel : cat(end.port)};
    }

    PlannedWords at_host(fabric::PortRef end) {
        const auto on_device = [&](const std::string& device) {
            return cat(device, end.port > 1 ? cat("/", end.port) : "");
        };
        const Strings parts = words(clear_name(end.node));
        if (parts.empty()) {
            const auto [host, port] = known_.owner_of(topology_.port(end).guid.value_or(fabric::Guid{}));
            if (host != nullptr && !port->device.empty()) return {host->name, on_device(port->device)};
            return {guid_for(end.node), cat(end.port)};
        }
        const bool has_device = parts.size() == 2;
        const std::string host = has_device ? parts[0] : join(parts, " ");
        if (const std::string label = planned_label(end); !label.empty()) {
            // An interface's name is that of one port, while a device's may be that of two.
            return {host, has_device && lower(label) == lower(parts[1]) ? on_device(label) : label};
        }
        if (has_device) return {host, on_device(parts[1])};
        // A plan may name a host's cables without telling them apart.
        const std::string own = fabric_.found.names.device(end.node);
        return {host, own.empty() || parts.size() > 2 ? cat(end.port) : on_device(own)};
    }

    const Fabric& fabric_;
    const fabric::Topology& topology_;
    const fabric::KnownHosts& known_;
    std::map<uint32_t, std::string> planned_nodes_;
    std::set<uint32_t> labelled_;  // nodes whose ports the plan gives by their labels
    std::set<std::string> by_guid_;
};

// The ID is the plan's for each port, so a cable that is in other ports has none.
std::string cable_id_of(const fabric::Topology& topology, const fabric::Cable& cable) {
    const fabric::PlanWord& one = topology.port(cable.one).cable_id;
    const fabric::PlanWord& other = topology.port(cable.other).cable_id;
    return one && other && *one == *other ? *one : "";
}

}  // namespace

Export render_netbox_cables(const Fabric& fabric, const fabric::KnownHosts& known) {
    const fabric::Topology& topology = fabric.found.topology;
    CableNamer namer(fabric, known);
    Strings rows;
    for (const fabric::Cable& cable : topology.cables()) {
        if (fabric::is_internal(topology, cable) || fabric::is_backplane(topology, cable)) continue;
        auto one = std::pair(!topology.node(cable.one).is_switch(), namer.side(cable.one));
        auto other = std::pair(!topology.node(cable.other).is_switch(), namer.side(cable.other));
        if (other < one) std::swap(one, other);
        rows.push_back(
            cat(one.second, ",", other.second, ",connected,", fabric::as_cell(cable_id_of(topology, cable)), "\n"));
    }
    std::ranges::sort(rows, [](const auto& a, const auto& b) { return ::strverscmp(a.c_str(), b.c_str()) < 0; });
    Export made{"side_a_device,side_a_type,side_a_name,side_b_device,side_b_type,side_b_name,status,label\n" +
                join(rows, "")};
    if (const auto& guids = namer.by_guid(); !guids.empty()) {
        made.notes.push_back(cat("NetBox's cables have the GUID of ", counted(guids.size(), "device"),
                                 " without a name of its own (", some_of({guids.begin(), guids.end()}, 2),
                                 "). A node name map or a plan can name them."));
    }
    return made;
}

}  // namespace ibkit::exports
