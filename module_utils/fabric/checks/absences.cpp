#include "fabric/checks/absences.h"

#include "fabric/untrusted_text.h"

namespace ibkit::fabric {
namespace {

std::string end_text(const End& end) { return end.fabric->names.plug(end.port); }

std::string cable_text(const Place& cable) {
    const Port* port = cable[0].find();
    const std::string id = port != nullptr && port->cable_id ? cat(" [cable ", printable(*port->cable_id), "]") : "";
    return cat(end_text(cable[0]), " <-> ", end_text(cable[1]), id);
}

std::string cables_text(const std::vector<Place>& cables) {
    Strings links;
    for (const Place& cable : cables) links.push_back(cable_text(cable));
    std::ranges::sort(links);
    return some_of(links, 2);
}

}  // namespace

std::string those_behind(const NamedFabric& fabric, const std::vector<uint32_t>& nodes) {
    Strings labels;
    size_t switches = 0;
    for (size_t index = 1; index < nodes.size(); ++index) {
        labels.push_back(fabric.names.label(nodes[index]));
        if (fabric.topology.nodes[nodes[index]].is_switch()) ++switches;
    }
    std::ranges::sort(labels);
    Strings counts;
    if (switches != 0) counts.push_back(counted(switches, "switch"));
    if (labels.size() > switches) counts.push_back(counted(labels.size() - switches, "adapter"));
    return cat(join(counts, " and "), " (", some_of(labels, 3), ")");
}

const Port* Absences::find(PortRef port) const { return out_.topology.node(port).find_port(port.port); }

bool Absences::is_silent(PortRef port) const {
    return find(port) != nullptr && find(port)->peer_silent && !find(port)->peer;
}

// Its node did not say, which has a finding of its own.
bool Absences::is_unknown(PortRef port) const {
    return !out_.topology.node(port).unanswered.empty() && (find(port) == nullptr || !find(port)->state);
}

bool Absences::all_unknown(const std::vector<Place>& cables) const {
    return !cables.empty() &&
           std::ranges::all_of(cables, [&](const Place& cable) { return is_unknown(cable[0].port); });
}

bool Absences::any_silent(const std::vector<Place>& cables) const {
    return std::ranges::any_of(cables, [&](const Place& cable) { return is_silent(cable[0].port); });
}

End Absences::end_for(PortRef wanted) const {
    const auto located = matching_.locate(wanted);
    return located ? End{&out_.fabric, *located} : End{&wanted_, wanted};
}

std::string Absences::advice_for(const std::vector<Place>& cables, const std::string& otherwise) const {
    std::string advice = otherwise;
    for (const Place& cable : cables) {
        for (const End& end : cable) {
            const Port* port = end.fabric == &out_.fabric ? find(end.port) : nullptr;
            if (port != nullptr && port->physical_state == PhysicalState::disabled && advice == otherwise)
                advice = cat(end_text(end), " is disabled: enable it (ibportstate).");
        }
    }
    if (source_ == Source::plan) return advice;
    return advice +
           " An earlier scan saw it. If it was removed on purpose, name it once in accept_removed "
           "(in a playbook: infiniband_accept_removed).";
}

void Absences::report_cable(Place cable) {
    const auto rank = [](const End& end) {
        return std::pair(!end.fabric->topology.node(end.port).is_switch(), end_text(end));
    };
    if (rank(cable[1]) < rank(cable[0])) std::swap(cable[0], cable[1]);
    const auto any_end = [&](bool (Absences::*test)(PortRef) const) {
        return std::ranges::any_of(cable,
                                   [&](const End& end) { return end.fabric != &wanted_ && (this->*test)(end.port); });
    };
    if (!out_.topology.unfinished.empty() || any_end(&Absences::is_unknown)) return;
    if (any_end(&Absences::is_silent)) {
        return out_.explain(
            "node_silent", Severity::error,
            cat(cable_text(cable), ": the link is up, but no answer comes through it. Check the driver ",
                "and M_Key at its ends, or replace this cable."),
            {cable});
    }
    out_.explain("link_missing", Severity::error,
                 cat(cable_text(cable), source_ == Source::plan ? ": this planned link" : ": this link",
                     " is missing. ", advice_for({cable}, "Plug in, reseat or replace its cable.")),
                 {cable});
}

// The wanted cables from the fabric to a node that it lacks.
std::vector<Place> Absences::cables_to(uint32_t missing) const {
    std::vector<Place> cables;
    for (const Port& port : wanted_.topology.nodes[missing].ports) {
        if (!port.peer || !matching_.locate(*port.peer)) continue;
        cables.push_back({end_for(*port.peer), {&wanted_, {missing, port.number}}});
    }
    return cables;
}

void Absences::report_nodes() {
    const auto& nodes = wanted_.topology.nodes;
    std::vector<bool> hidden(nodes.size());  // missing, as is all that it is cabled to
    std::set<std::string> living_hosts;
    for (uint32_t node = 0; node < out_.topology.nodes.size(); ++node) {
        if (source_ == Source::earlier_scan) living_hosts.insert(out_.names.host(node));
    }
    std::vector<uint32_t> switches;
    std::map<std::string, std::vector<uint32_t>> hosts;
    for (uint32_t node = 0; node < nodes.size(); ++node) {
        const std::string& host = wanted_.names.host(node);
        if (matching_.is_present(node)) {
            living_hosts.insert(host);
        } else if (cables_to(node).empty()) {
            hidden[node] = !is_aggregation_node(nodes[node]);
        } else if (nodes[node].is_switch()) {
            switches.push_back(node);
        } else if (!is_aggregation_node(nodes[node])) {
            hosts[host.empty() ? cat("node ", node) : host].push_back(node);
        }
    }
    for (const uint32_t node : switches) report_switch(take_connected(wanted_.topology, node, hidden));
    for (const auto& [host, adapters] : hosts) {
        std::vector<Place> cables;
        for (const uint32_t node : adapters) std::ranges::copy(cables_to(node), std::back_inserter(cables));
        if (living_hosts.contains(host)) {
            for (const Place& cable : cables) report_cable(cable);
        } else {
            report_host(cables);
        }
    }
    for (const bool only_switches : {true, false}) {
        for (uint32_t node = 0; node < nodes.size(); ++node) {
            if (!hidden[node] || (only_switches && !nodes[node].is_switch())) continue;
            report_switch(take_connected(wanted_.topology, node, hidden));
        }
    }
}

void Absences::report_host(const std::vector<Place>& cables) {
    if (all_unknown(cables)) return;
    if (any_silent(cables)) {
        return out_.explain(
            "node_silent", Severity::error,
            cat(cables_text(cables), ": the link is up, but the host does not answer. Check its driver ",
                "and M_Key, or restart it."),
            cables);
    }
    out_.explain("node_missing", Severity::error,
                 cat(cables_text(cables), ": the host is missing from the fabric. ",
                     advice_for(cables, "Check that it is on and has its driver, then reseat or replace the cable.")),
                 cables);
}

void Absences::report_switch(const std::vector<uint32_t>& group) {
    const auto cables = cables_to(group[0]);
    if (all_unknown(cables)) return;
    const bool silent = any_silent(cables);
    std::string advice = silent ? "Restart it, or check its M_Key." : advice_for(cables, "Check its power and cables.");
    if (cables.empty() && source_ == Source::plan)
        advice = "Nothing that it should be cabled to is there either: is this the plan of this fabric?";
    out_.add(silent ? "node_silent" : "node_missing", Severity::error,
             cat(wanted_.names.plug({group[0], 0}),
                 silent ? " has links, but does not answer" : " is missing from the fabric",
                 group.size() > 1 ? cat(", which cuts off ", those_behind(wanted_, group)) : "", ". ",
                 cables.empty() ? "" : cat("Its cables: ", cables_text(cables), ". "), advice),
             {{{&wanted_, {group[0], 0}}}});
    for (const Place& cable : cables) out_.explained.insert(cable[0].port);
    out_.faults.back().missing = cables_of(group);
}

std::vector<Place> Absences::cables_of(const std::vector<uint32_t>& group) const {
    std::set<Cable> wanted;
    for (const uint32_t node : group) {
        for (const Port& port : wanted_.topology.nodes[node].ports) {
            const PortRef here{node, port.number};
            if (port.peer) wanted.insert({std::min(here, *port.peer), std::max(here, *port.peer)});
        }
    }
    std::vector<Place> cables;
    for (const Cable& cable : wanted) {
        if (!is_internal(wanted_.topology, cable)) cables.push_back({end_for(cable.one), end_for(cable.other)});
    }
    return cables;
}

}  // namespace ibkit::fabric
