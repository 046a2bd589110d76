#include "fabric/names.h"

#include <memory_resource>
#include <unordered_map>

#include "fabric/panel.h"
#include "fabric/untrusted_text.h"
#include "fabric/vocabulary.h"
#include "system/error.h"

namespace ibkit::fabric {
namespace {

// Such as "MT4123 ConnectX6   Mellanox Technologies" and "Quantum Mellanox Technologies".
bool is_factory_default(const std::string& description) {
    return contains(description, "Mellanox Technologies") || description.starts_with("Infiniscale-");
}

// A managed switch describes itself as "MF0;NAME:MODEL/U1", and a director's modules as "MF0;NAME:MODEL/L20/U1".
std::string without_model(const std::string& description) {
    const size_t colon = description.rfind(':');
    if (!description.starts_with("MF0;") || colon == std::string::npos || colon <= 4) return description;
    std::string module = description.substr(std::min(description.find('/', colon), description.size()));
    if (module.ends_with("/U1")) module.resize(module.size() - 3);
    return description.substr(4, colon - 4) + module;
}

std::string given_name(const Node& node, const NameMap& map) {
    for (const Guid guid : guids_of(node)) {
        if (const auto found = map.find(guid); found != map.end()) return found->second;
    }
    return is_factory_default(node.description) ? "" : without_model(trim(node.description));
}

// "gpu-041.example.org mlx5_2" gives "gpu-041 mlx5_2".
std::string without_domain(const std::string& name) {
    const size_t blank = std::min(name.find(' '), name.size());
    const bool is_address = name.find_first_not_of("0123456789.") >= blank;
    return is_address ? name : name.substr(0, std::min(name.find('.'), blank)) + name.substr(blank);
}

}  // namespace

std::string folded(std::string_view name) { return join(words(lower(name)), " "); }

std::string short_name(std::string_view name) { return without_domain(folded(name)); }

bool is_aggregation_node(const Node& node) {
    return node.kind == NodeKind::adapter && node.description.ends_with("Technologies Aggregation Node");
}

bool is_host(const Node& node) { return node.kind == NodeKind::adapter && !is_aggregation_node(node); }

bool is_internal(const Topology& topology, const Cable& cable) {
    return is_aggregation_node(topology.node(cable.one)) || is_aggregation_node(topology.node(cable.other));
}

std::vector<Guid> guids_of(const Node& node) {
    std::vector<Guid> guids;
    const auto add = [&](std::optional<Guid> guid) {
        if (guid && guid->value != 0 && !has_item(guids, *guid)) guids.push_back(*guid);
    };
    add(node.guid);
    for (const Port& port : node.ports) add(port.guid);
    return guids;
}

Names::Names(const Topology& topology, const NameMap& map) : topology_(&topology) {
    std::pmr::monotonic_buffer_resource memory;  // between the names, the entries would leave holes in the heap
    std::pmr::unordered_map<std::string_view, int> uses(topology.nodes.size(), &memory);
    entries_.reserve(topology.nodes.size());  // so that the names stay where `uses` sees them
    for (const Node& node : topology.nodes) {
        Entry& entry = entries_.emplace_back();
        entry.name = given_name(node, map);
        if (!node.is_switch()) entry.host = split(without_domain(folded(entry.name)), ' ').front();
        ++uses[entry.name.empty() && node.planned_name ? *node.planned_name : entry.name];
    }
    for (size_t index = 0; index < entries_.size(); ++index) {
        const Node& node = topology.nodes[index];
        Entry& entry = entries_[index];
        const auto guids = guids_of(node);
        const std::string guid = guids.empty() ? "without a GUID" : guids.front().text();
        entry.unique = !entry.name.empty() && uses[entry.name] == 1;
        if (entry.name.empty() && node.planned_name) {
            // Two unnamed hosts could be in each other's place unseen, so an adapter keeps its GUID.
            const bool is_clear = node.is_switch() && uses[*node.planned_name] == 1;
            entry.label = cat(printable(*node.planned_name), is_clear ? "" : cat(" (", guid, ")"));
        } else if (entry.name.empty()) {
            entry.label = cat(is_aggregation_node(node) ? "aggregation node" : name_of(node.kind), " ", guid);
        } else {
            entry.label = cat(printable(entry.name), entry.unique ? "" : cat(" (", guid, ")"));
        }
    }
}

std::string Names::family(uint32_t node) const {
    std::string letters = host(node);
    std::erase_if(letters, [](char letter) { return letter >= '0' && letter <= '9'; });
    return letters;
}

std::string Names::device(uint32_t node) const {
    const Strings parts = words(name(node));
    return parts.size() < 2 ? "" : parts[1];
}

Strings Names::spellings(uint32_t node) const {
    if (name(node).empty()) return {};
    Strings all{folded(name(node))};
    const std::string& description = topology_->nodes[node].description;
    if (!is_factory_default(description) && !trim(description).empty()) {
        add_once(all, folded(description));
        add_once(all, folded(without_model(trim(description))));
    }
    add_once(all, without_domain(all.front()));
    return all;
}

Strings Names::keys(uint32_t node) const {
    Strings all = spellings(node);
    if (!host(node).empty()) all.push_back(cat("HOST ", host(node)));
    if (const Node& own = topology_->nodes[node]; all.empty() && own.is_switch() && own.planned_name)
        all.push_back(folded(*own.planned_name));
    for (const Guid guid : guids_of(topology_->nodes[node])) all.push_back(cat("GUID ", guid));
    return all;
}

Strings Names::keys_of(const std::string& name) {
    Strings all{folded(name), cat("HOST ", without_domain(folded(name)))};
    if (const auto guid = parse_guid(name)) all.push_back(cat("GUID ", *guid));
    // YAML reads a GUID without quotes as a number, and so it arrives in decimal.
    if (const auto number = parse_integer<uint64_t>(name)) all.push_back(cat("GUID ", Guid{*number}));
    return all;
}

std::string Names::port_label(PortRef port) const {
    const Port* known = topology_->node(port).find_port(port.port);
    if (known == nullptr || !known->label) return panel_label(topology_->node(port), port.port);
    const bool is_in_name = !topology_->node(port).is_switch() && lower(*known->label) == lower(device(port.node));
    return is_in_name ? "" : printable(*known->label);
}

std::string Names::end(PortRef port) const {
    const Node& node = topology_->node(port);
    const bool only = !node.is_switch() && port.port == 1 && node.port_count.value_or(node.ports.size()) <= 1;
    return only || port.port == 0 ? label(port.node) : cat(label(port.node), " port ", port.port);
}

std::string Names::plug(PortRef port) const {
    const Node& node = topology_->node(port);
    Strings where;
    if (const std::string text = port_label(port); !text.empty()) where.push_back("label " + text);
    if (node.rack) where.push_back(cat(lower(*node.rack).starts_with("rack") ? "" : "rack ", printable(*node.rack)));
    if (node.unit) where.push_back("U" + printable(*node.unit));
    return where.empty() ? end(port) : cat(end(port), " (", join(where), ")");
}

std::string Names::link(PortRef one, PortRef other) const {
    const auto rank = [&](PortRef port) {
        return std::tuple<bool, const std::string&, uint8_t>(!topology_->node(port).is_switch(), label(port.node),
                                                             port.port);
    };
    if (rank(other) < rank(one)) std::swap(one, other);
    const auto id_at = [&](PortRef port) {
        const Port* known = topology_->node(port).find_port(port.port);
        return known != nullptr && known->cable_id ? *known->cable_id : "";
    };
    const bool has_id = !id_at(one).empty() && id_at(one) == id_at(other);
    return cat(plug(one), " <-> ", plug(other), has_id ? cat(" [cable ", printable(id_at(one)), "]") : "");
}

}  // namespace ibkit::fabric
