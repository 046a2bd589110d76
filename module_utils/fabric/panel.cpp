#include "fabric/panel.h"

#include "system/text.h"

namespace ibkit::fabric {
namespace {

constexpr uint16_t kQuantum = 0xd2f0, kQuantum2 = 0xd2f2, kQuantum3 = 0xd2f4;
// Each has one more, which leads to its aggregation node.
constexpr int kQuantumPorts = 40, kQuantum2Ports = 64;

int ports_of(const Node& node) { return node.port_count.value_or(node.ports.empty() ? 0 : node.ports.back().number); }

// Not every source has the device's ID, but a managed switch tells its model.
bool is_model(const Node& node, uint16_t device_id, std::string_view model) {
    return node.device_id.value_or(0) != 0 ? node.device_id == device_id : contains(node.description, model);
}

}  // namespace

std::optional<Panel> panel_of(const Node& node) {
    if (!node.is_switch()) return std::nullopt;
    const int ports = ports_of(node);
    if (const auto chip = director_chip(node)) {
        if (!chip->is_leaf || !is_model(node, kQuantum, ":MCS85")) return Panel::numbered;
        return ports > kQuantumPorts + 1 ? Panel::split_director : Panel::director;
    }
    if (is_model(node, kQuantum, ":MQM87")) return ports > kQuantumPorts + 1 ? Panel::split_hdr : Panel::numbered;
    if (is_model(node, kQuantum2, ":MQM97")) return ports > kQuantum2Ports + 1 ? Panel::split_ndr : Panel::ndr;
    // The labels of the Q3200, which has the same chip, are not known.
    if (node.planes || (is_model(node, kQuantum3, ":Q34") && !contains(node.description, ":Q32"))) return Panel::xdr;
    return node.device_id.value_or(0) != 0 ? std::optional(Panel::numbered) : std::nullopt;
}

std::vector<Panel> possible_panels(const Node& node) {
    if (const auto known = panel_of(node)) return {*known};
    const int ports = ports_of(node);
    if (ports > 2 * kQuantum2Ports + 1) return {Panel::xdr};
    if (ports > 2 * kQuantumPorts + 1) return {Panel::split_ndr};
    if (ports > kQuantum2Ports + 1 && node.port_count) return {Panel::split_hdr};
    if (ports > kQuantum2Ports + 1) return {Panel::split_hdr, Panel::split_ndr};
    if (ports < kQuantum2Ports && node.port_count) return {Panel::numbered};
    return {Panel::numbered, Panel::ndr};
}

std::string panel_label(const Node& node, uint8_t port) {
    if (port == 0) return "";
    const int index = port - 1;
    const Port* known = node.find_port(port);
    // A port that is not split has the number of its first half.
    const bool is_whole = index % 2 == 0 && known != nullptr && known->peer && known->lanes == 4;
    const std::string half = is_whole ? "" : cat("/", index % 2 + 1);
    const auto in_director = [&](int cage, const std::string& rest) {
        const DirectorChip chip = director_chip(node).value_or(DirectorChip{});
        return cage > kQuantumPorts / 2 ? "" : cat(chip.blade, "/", chip.chip, "/", cage, rest);
    };
    switch (panel_of(node).value_or(Panel::numbered)) {
        case Panel::numbered:
            return "";
        case Panel::split_hdr:
            return ports_of(node) >= 2 * kQuantumPorts && index < 2 * kQuantumPorts ? cat(index / 2 + 1, half) : "";
        case Panel::ndr:
            return index < kQuantum2Ports ? cat(index / 2 + 1, "/", index % 2 + 1) : "";
        case Panel::split_ndr:
            return index < 2 * kQuantum2Ports ? cat(index / 4 + 1, "/", index / 2 % 2 + 1, half) : "";
        case Panel::xdr:
            return index < 144 ? cat("sw", index / 2 + 1, "p", index % 2 + 1) : "";
        case Panel::director:
            return in_director(port, "");
        case Panel::split_director:
            return in_director(index / 2 + 1, half);
    }
    return "";
}

std::optional<DirectorChip> director_chip(const Node& node) {
    const std::string& text = node.description;
    const size_t colon = text.rfind(':');
    if (!node.is_switch() || !text.starts_with("MF0;") || colon == std::string::npos) return std::nullopt;
    const Strings parts = split(trim(text.substr(colon)), '/');
    if (parts.size() != 3 || !(parts[1].starts_with('L') || parts[1].starts_with('S')) || !parts[2].starts_with('U'))
        return std::nullopt;
    const auto blade = parse_integer<uint8_t>(parts[1].substr(1));
    const auto chip = parse_integer<uint8_t>(parts[2].substr(1));
    if (!blade || !chip) return std::nullopt;
    return DirectorChip{text.substr(4, colon - 4), parts[1].starts_with('L'), *blade, *chip};
}

bool is_backplane(const Topology& topology, const Cable& cable) {
    const auto one = director_chip(topology.node(cable.one));
    const auto other = one ? director_chip(topology.node(cable.other)) : std::nullopt;
    return one && other && one->chassis == other->chassis && one->is_leaf != other->is_leaf;
}

}  // namespace ibkit::fabric
