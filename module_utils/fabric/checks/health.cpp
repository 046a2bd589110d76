#include "fabric/checks/health.h"

#include "fabric/checks/card_check.h"
#include "fabric/checks/manager_checks.h"
#include "fabric/checks/rate_check.h"
#include "fabric/graph.h"
#include "fabric/routing/routes.h"
#include "fabric/untrusted_text.h"

namespace ibkit::fabric {
namespace {

using Nodes = std::vector<uint32_t>;

bool is_unicast(std::optional<uint16_t> lid) { return lid > 0 && lid < 0xc000; }

// With a cable of it, since its name may be what is in doubt.
std::string whereabouts(const Assessment& out, uint32_t node) {
    for (const Port& port : out.topology.nodes[node].ports) {
        if (port.peer) return cat(out.names.label(node), " at ", out.names.end(*port.peer));
    }
    return out.names.label(node);
}

Place place_of(const Assessment& out, uint32_t node) {
    Place place{{&out.fabric, {node, 0}}};
    if (out.topology.nodes[node].is_switch()) return place;
    for (const Port& port : out.topology.nodes[node].ports) {
        if (port.peer) place.push_back({&out.fabric, *port.peer});
    }
    return place;
}

void add_for_nodes(Assessment& out, const Nodes& nodes, const std::string& check, Severity severity,
                   const std::string& what) {
    Strings where;
    std::vector<Place> places;
    for (const uint32_t node : nodes) {
        where.push_back(whereabouts(out, node));
        places.push_back(place_of(out, node));
    }
    std::ranges::sort(where);
    out.add(check, severity, cat(some_of(where), ": ", what), std::move(places));
}

// Gives the nodes that share a GUID. They get one LID and stay in Init, which is then no news.
std::set<uint32_t> check_guids(Assessment& out) {
    std::map<Guid, Nodes> owners;
    for (uint32_t index = 0; index < out.topology.nodes.size(); ++index) {
        for (const Guid guid : guids_of(out.topology.nodes[index])) owners[guid].push_back(index);
    }
    if (owners.empty()) out.not_checked.emplace_back("Duplicate GUIDs: the source has no GUIDs.");
    if (!owners.empty()) out.checked.emplace_back("guids");
    std::set<Nodes> reported;
    std::set<uint32_t> twins;
    for (const auto& [guid, nodes] : owners) {
        if (nodes.size() < 2 || !reported.insert(nodes).second) continue;
        twins.insert(nodes.begin(), nodes.end());
        add_for_nodes(out, nodes, "duplicate_guid", Severity::error,
                      cat("these share the GUID ", guid, ", so the subnet manager cannot tell them apart. Unplug all ",
                          "but one, and give each the GUID on its label (mstflint sg)."));
    }
    return twins;
}

void check_lids(Assessment& out, const std::set<uint32_t>& twins) {
    struct Range {
        int first, last;
        uint32_t node;
    };
    std::vector<Range> ranges;
    for_each_port(out.topology, [&](PortRef ref, const Port& port) {
        if (!port.lid || !is_unicast(port.lid) || port.state == PortState::down || twins.contains(ref.node)) return;
        const auto is_earlier_plane = [&](const Port& other) {
            return other.number < port.number && other.guid && other.guid == port.guid && other.lid == port.lid;
        };
        if (std::ranges::any_of(out.topology.node(ref).ports, is_earlier_plane)) return;
        ranges.push_back({*port.lid, last_lid(port), ref.node});
    });
    if (ranges.empty()) out.not_checked.emplace_back("Duplicate LIDs: no port has a known LID.");
    if (!ranges.empty()) out.checked.emplace_back("lids");
    std::ranges::sort(ranges, {}, &Range::first);
    for (size_t start = 0, end = 0; start < ranges.size(); start = end) {
        Nodes nodes;
        for (int last = ranges[start].last; end < ranges.size() && ranges[end].first <= last; ++end) {
            last = std::max(last, ranges[end].last);
            nodes.push_back(ranges[end].node);
        }
        if (nodes.size() < 2) continue;
        add_for_nodes(
            out, nodes, "duplicate_lid", Severity::error,
            cat("these share LID ", ranges[start + 1].first, ", so packets go astray. Have the subnet manager ",
                "sweep again (SIGHUP), and see that only one is master."));
    }
}

void check_descriptions(Assessment& out, const std::set<uint32_t>& twins) {
    std::map<std::string, Nodes> namesakes;
    std::map<std::string, Nodes> unnamed;
    for (uint32_t index = 0; index < out.topology.nodes.size(); ++index) {
        const Node& node = out.topology.nodes[index];
        if (is_aggregation_node(node) || twins.contains(index)) continue;
        const std::string& name = out.names.name(index);
        if (name.empty() && node.is_switch() && node.planned_name) continue;
        (name.empty() ? unnamed[node.description] : namesakes[name]).push_back(index);
    }
    for (const auto& [name, nodes] : namesakes) {
        if (nodes.size() < 2) continue;
        add_for_nodes(out, nodes, "duplicate_description", Severity::warning,
                      cat("these are all called ", excerpt(name), ". Give each its own host name or description."));
    }
    Nodes alike;
    for (const auto& [description, nodes] : unnamed) {
        if (nodes.size() > 1) alike.insert(alike.end(), nodes.begin(), nodes.end());
    }
    if (alike.empty()) return;
    add_for_nodes(
        out, alike, "nodes_unnamed", Severity::warning,
        cat("these ", alike.size(), " nodes have only their factory's description. Run rdma-ndd on the hosts, ",
            "and name unmanaged switches in a node_name_map (in a playbook: infiniband_node_name_map)."));
}

std::set<uint32_t> leaves_of(const Topology& topology) {
    std::set<uint32_t> leaves;
    for_each_port(topology, [&](PortRef ref, const Port& port) {
        if (port.peer && topology.node(ref).is_switch() && is_host(topology.node(*port.peer))) leaves.insert(ref.node);
    });
    return leaves;
}

void check_silence(Assessment& out, const std::set<uint32_t>& leaves) {
    std::set<uint8_t> host_ports;
    for_each_port(out.topology, [&](PortRef ref, const Port& port) {
        if (port.peer && leaves.contains(ref.node) && is_host(out.topology.node(*port.peer)))
            host_ports.insert(ref.port);
    });
    // A switch that hangs shows at each of its neighbours, on ports that are not for hosts.
    std::vector<PortRef> single;
    std::vector<PortRef> trunks;
    for_each_port(out.topology, [&](PortRef ref, const Port& port) {
        if (!port.peer_silent || port.peer || out.explained.contains(ref)) return;
        (leaves.contains(ref.node) && host_ports.contains(ref.port) ? single : trunks).push_back(ref);
    });
    if (!trunks.empty() && trunks.front().node != trunks.back().node) {
        Strings ends;
        std::vector<Place> places;
        for (const PortRef ref : trunks) {
            ends.push_back(out.names.plug(ref));
            places.push_back(out.cable_at(ref));
        }
        std::ranges::sort(ends);
        out.add(
            "node_silent", Severity::error,
            cat(some_of(ends), ": these links are up, but their other ends do not answer. Follow one of the cables: ",
                "most likely one switch hangs, or wants another M_Key. Restart it."),
            std::move(places));
    } else {
        single.insert(single.end(), trunks.begin(), trunks.end());
    }
    for (const PortRef ref : single) {
        out.add_at(ref, "node_silent", Severity::error,
                   "the link is up, but its other end does not answer. Follow the cable, and check that node's driver "
                   "and M_Key, or restart it.");
    }
}

void check_answers(Assessment& out) {
    Nodes without_counters;
    for (uint32_t index = 0; index < out.topology.nodes.size(); ++index) {
        Strings questions = out.topology.nodes[index].unanswered;
        const auto lost = std::erase_if(questions, [](const auto& one) { return one.starts_with("error counters"); });
        if (questions.empty() && lost != 0) without_counters.push_back(index);
        if (questions.empty()) continue;
        add_for_nodes(out, {index}, "node_silent", Severity::error,
                      cat("no answer to ", printable(some_of(questions)),
                          ". Scan again with more retries; if it stays ", "silent, restart the node."));
    }
    if (without_counters.empty()) return;
    add_for_nodes(out, without_counters, "counters_unread", Severity::warning,
                  "no answer about the error counters. The routes may be out of date: scan again after the subnet "
                  "manager's next sweep.");
}

// ibnetdiscover shows no states, but a port without a LID is not active.
void check_states_by_lid(Assessment& out) {
    Nodes without;
    bool some_have = false;
    for_each_port(out.topology, [&](PortRef ref, const Port& port) {
        some_have = some_have || is_unicast(port.lid);
        if (port.lid && port.peer && !is_unicast(port.lid)) without.push_back(ref.node);
    });
    out.not_checked.emplace_back("The links' states: the source does not tell them.");
    if (!some_have || without.empty()) return;
    add_for_nodes(
        out, without, "link_not_active", Severity::warning,
        cat(counted(without.size(), "port"), " had no LID yet when the file was made. Scan the fabric to see ",
            "whether they have become active."));
}

void check_states(Assessment& out, bool twins_exist) {
    bool known = false;
    for_each_port(out.topology, [&](PortRef /*ref*/, const Port& port) { known = known || port.state; });
    if (!known) return check_states_by_lid(out);
    const auto waiting = waiting_cables(out.topology);
    if (!waiting.empty() && out.topology.managers && !has_wanted_master(out.topology, {})) return;
    if (!waiting.empty() && twins_exist) {
        out.not_checked.push_back(cat(counted(waiting.size(), "link"),
                                      " not active: OpenSM does not finish a sweep while a GUID is duplicate."));
        return;
    }
    out.checked.emplace_back("states");
    for (const auto& [one, other] : waiting) {
        if (out.explained.contains(one) || out.explained.contains(other)) continue;
        const bool init =
            out.topology.port(one).state == PortState::init || out.topology.port(other).state == PortState::init;
        out.add_at(
            one, "link_not_active", Severity::error,
            cat("the link is up, but stuck in ", init ? "Init" : "Armed", ". The subnet manager has not activated ",
                "it: look for these ports in its log, and have it sweep again (SIGHUP)."));
    }
}

void check_uplinks(Assessment& out, const std::set<uint32_t>& leaves) {
    std::map<uint32_t, std::set<uint8_t>> uplinks;
    std::map<uint32_t, Nodes> neighbours;
    std::map<size_t, size_t> counts;
    std::map<uint8_t, size_t> port_uses;
    for (const uint32_t leaf : leaves) {
        const Node& node = out.topology.nodes[leaf];
        const auto has_own_finding = [&](const Port& port) {
            return port.peer_silent || (!port.peer && out.explained.contains({leaf, port.number}));
        };
        if (std::ranges::any_of(node.ports, has_own_finding)) continue;
        for (const Port& port : node.ports) {
            if (!port.peer || port.peer->node == leaf || !out.topology.node(*port.peer).is_switch()) continue;
            uplinks[leaf].insert(port.number);
            neighbours[leaf].push_back(port.peer->node);
            ++port_uses[port.number];
        }
        ++counts[uplinks[leaf].size()];
    }
    if (counts.size() < 2) return;
    const size_t usual = most_common(counts);
    // Leaves that are cabled alike have lost the same switch.
    std::map<Nodes, Nodes> groups;
    for (const auto& [leaf, ports] : uplinks) {
        std::ranges::sort(neighbours[leaf]);
        if (ports.size() < usual) groups[neighbours[leaf]].push_back(leaf);
    }
    for (const auto& [above, group] : groups) {
        Strings labels;
        Strings idle;
        std::vector<Place> places;
        for (const uint32_t leaf : group) {
            labels.push_back(out.names.label(leaf));
            const size_t before = places.size();
            for (const auto& [number, uses] : port_uses) {
                const Port* port = out.topology.nodes[leaf].find_port(number);
                if (2 * uses < uplinks.size() || (port != nullptr && port->peer)) continue;
                idle.push_back(out.names.plug({leaf, number}));
                places.push_back(out.cable_at({leaf, number}));
            }
            if (places.size() == before) places.push_back(place_of(out, leaf));
        }
        std::ranges::sort(labels);
        std::ranges::sort(idle);
        out.add("uplinks_uneven", Severity::warning,
                cat(some_of(labels), ": ", counted(above.size(), "uplink"), ", where most leaf switches have ", usual,
                    ". Check the cables", idle.empty() ? "" : cat(" of ", some_of(idle)),
                    ", or give the intended cabling as expected (in a playbook: infiniband_expected_topology)."),
                std::move(places));
    }
}

// A file may hold several fabrics, whose leaves are no measure for each other.
void check_uplinks_by_fabric(Assessment& out, const std::set<uint32_t>& leaves) {
    std::vector<bool> open(out.topology.nodes.size());
    for (uint32_t node = 0; node < open.size(); ++node) open[node] = out.topology.nodes[node].is_switch();
    for (const uint32_t start : leaves) {
        if (!open[start]) continue;
        std::set<uint32_t> joined;
        for (const uint32_t node : take_connected(out.topology, start, open)) {
            if (leaves.contains(node)) joined.insert(node);
        }
        check_uplinks(out, joined);
    }
}

void check_firmware(Assessment& out) {
    std::map<std::pair<uint32_t, uint16_t>, std::map<std::string, Nodes>> models;
    size_t unknown = 0;
    for (uint32_t index = 0; index < out.topology.nodes.size(); ++index) {
        const Node& node = out.topology.nodes[index];
        if (is_aggregation_node(node)) continue;
        if (node.firmware && node.device_id) {
            models[{node.vendor_id.value_or(0), *node.device_id}][*node.firmware].push_back(index);
        } else {
            ++unknown;
        }
    }
    if (unknown != 0)
        out.not_checked.push_back(
            cat("Mixed firmware among ", counted(unknown, "node"), ": the fabric did not tell their versions."));
    if (!models.empty()) out.checked.emplace_back("firmware");
    for (const auto& [model, versions] : models) {
        std::map<std::string, size_t> counts;
        for (const auto& [version, nodes] : versions) counts[version] = nodes.size();
        const std::string usual = most_common(counts);
        for (const auto& [version, nodes] : versions) {
            if (version == usual) continue;
            add_for_nodes(out, nodes, "firmware_mixed", Severity::warning,
                          cat("firmware ", printable(version), ", where the same model (device 0x",
                              hex(model.second, 4), ") has ", printable(usual), " on ", counted(counts[usual], "node"),
                              ". Bring them to one version."));
        }
    }
}

}  // namespace

void check_completeness(Assessment& out) {
    if (out.topology.unfinished.empty()) return out.checked.push_back("whole");
    std::string reasons = printable(some_of(out.topology.unfinished, 4, " "));
    out.add(
        "scan_unfinished", Severity::error,
        cat("The scan did not get everywhere: ", reasons, reasons.ends_with('.') ? "" : ".",
            " Remove the cause, or raise scan_seconds (in a playbook: in infiniband_fabric_options), and scan again."));
}

void check_health(Assessment& out) {
    const auto twins = check_guids(out);
    const auto leaves = leaves_of(out.topology);
    check_lids(out, twins);
    check_descriptions(out, twins);
    check_states(out, !twins.empty());
    check_rates(out);
    check_firmware(out);
    if (!out.topology.unfinished.empty()) {
        out.not_checked.emplace_back(
            "Silent nodes, uneven uplinks and missing cards: the scan did not get everywhere.");
        return;
    }
    check_silence(out, leaves);
    check_answers(out);
    // A plan says how many uplinks and cards each should have.
    if (!out.plan_scope || !out.plan_scope->has_trunks) check_uplinks_by_fabric(out, leaves);
    if (!out.plan_scope || !out.plan_scope->has_hosts) check_cards(out);
}

}  // namespace ibkit::fabric
