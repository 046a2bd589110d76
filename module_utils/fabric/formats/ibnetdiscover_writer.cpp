#include <unordered_map>

#include "fabric/formats/ibnetdiscover.h"
#include "fabric/vocabulary.h"

namespace ibkit::fabric {
namespace {

// ibsim ends a description at a quote, takes "=" in a port's line for an option, and has room for 64 bytes.
std::string plain_description(const Node& node, bool in_port_line) {
    std::string text = node.description.substr(0, 64);
    for (size_t at = 0; at < text.size(); ++at) {
        char& letter = text[at];
        if (letter == '"') letter = '\'';
        const bool opens_jinja = letter == '{' && at + 1 < text.size() && contains("{%#", text.substr(at + 1, 1));
        if (letter < ' ' || letter > '~' || opens_jinja || (in_port_line && letter == '=')) letter = ' ';
    }
    return cat("\"", text, "\"");
}

Strings node_ids(const Topology& topology) {
    Strings ids;
    std::unordered_map<std::string, int> uses;
    for (const Node& node : topology.nodes) {
        const char* letter = node.is_switch() ? "S-" : node.kind == NodeKind::router ? "R-" : "H-";
        const std::string id = cat(letter, node.guid ? hex(node.guid->value, 16) : cat(ids.size() + 1));
        const int use = ++uses[id];
        ids.push_back(cat("\"", id, use > 1 ? cat("-", use) : "", "\""));
    }
    return ids;
}

std::string guid_in_brackets(const Port* port) {
    return port != nullptr && port->guid ? cat("(", hex(port->guid->value, 1), ")") : "";
}

std::string address_of(const Port* port, bool with_lmc) {
    static const Port kUnknown;
    const Port& known = port != nullptr ? *port : kUnknown;
    return cat("lid ", known.lid.value_or(0), with_lmc ? cat(" lmc ", known.lmc.value_or(0)) : "");
}

void render_node(std::string& out, const Topology& topology, uint32_t index, const Strings& ids) {
    const Node& node = topology.nodes[index];
    const bool router = node.kind == NodeKind::router;
    // ibsim carries these over to the next node, so they are written also when unknown.
    out +=
        cat("\nvendid=0x", hex(node.vendor_id.value_or(0), 1), "\ndevid=0x", hex(node.device_id.value_or(0), 1), "\n");
    if (node.system_guid) out += cat("sysimgguid=0x", hex(node.system_guid->value, 1), "\n");
    if (node.guid) {
        const char* key = node.is_switch() ? "switchguid" : router ? "rtguid" : "caguid";
        out += cat(key, "=0x", hex(node.guid->value, 1), guid_in_brackets(node.find_port(0)), "\n");
    }
    const uint8_t highest = node.ports.empty() ? 0 : node.ports.back().number;
    const char* kind = node.is_switch() ? "Switch" : router ? "Rt" : "Ca";
    out += cat(kind, "\t", std::max({node.port_count.value_or(0), highest, uint8_t{1}}), " ", ids[index], "\t\t# ",
               plain_description(node, false),
               node.is_switch() ? cat(" enhanced port 0 ", address_of(node.find_port(0), true)) : "", "\n");
    for (const Port& port : node.ports) {
        if (!port.peer) continue;
        // The format has no width for three planes.
        const PortRef peer = *port.peer;
        const bool to_switch = topology.node(peer).is_switch();
        out += cat("[", port.number, "]", node.is_switch() ? "" : guid_in_brackets(&port) + " ", "\t", ids[peer.node],
                   "[", peer.port, "]", to_switch ? "" : guid_in_brackets(&topology.port(peer)) + " ", "\t\t# ",
                   node.is_switch() ? "" : address_of(&port, true) + " ", plain_description(topology.node(peer), true),
                   " ", address_of(topology.addressed_port(peer), false), " ",
                   port.lanes && port.lanes != 3 ? cat(*port.lanes, "x") : "??",
                   port.speed ? name_of(*port.speed) : "???", "\n");
    }
}

}  // namespace

std::string render_node_records(const Topology& topology) {
    const Strings ids = node_ids(topology);
    std::string out = "#\n# Topology file: written by ibkit.infiniband (format 1)\n#\n";
    // ibsim attaches its clients to the first node.
    const uint32_t first = topology.origin ? topology.origin->node : 0;
    if (!ids.empty()) render_node(out, topology, first, ids);
    for (uint32_t index = 0; index < ids.size(); ++index) {
        if (index != first) render_node(out, topology, index, ids);
    }
    return out;
}

}  // namespace ibkit::fabric
