#include "fabric/checks/cabling.h"

#include "fabric/checks/matching.h"

namespace ibkit::fabric {
namespace {

using Nodes = std::vector<uint32_t>;

bool is_cabled(const Port& port) { return port.peer.has_value(); }

// "2 switches and 20 adapters (a, b and 18 more)", of all but the first.
std::string those_behind(const NamedFabric& fabric, const Nodes& nodes) {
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

class Comparison {
  public:
    Comparison(Assessment& assessment, const NamedFabric& plan)
        : out_(assessment), plan_(plan), matching_(plan, assessment.fabric) {}

    void run() {
        out_.has_plan = true;
        report_stand_ins();
        compare_cables();
        report_wrong_cables();
        report_extra_nodes();
        if (whole()) {
            report_missing_nodes();
        } else {
            out_.not_checked.emplace_back("Missing nodes and cables: the scan did not get everywhere.");
        }
    }

  private:
    bool whole() const { return out_.topology.unfinished.empty(); }
    const Port* find(PortRef port) const { return out_.topology.node(port).find_port(port.port); }
    std::optional<PortRef> peer_of(PortRef port) const {
        return find(port) != nullptr ? find(port)->peer : std::nullopt;
    }
    bool is_silent(PortRef port) const { return find(port) != nullptr && find(port)->peer_silent && !peer_of(port); }
    // Its node did not say, which has a finding of its own.
    bool is_unknown(PortRef port) const {
        return !out_.topology.node(port).unanswered.empty() && (find(port) == nullptr || !find(port)->state);
    }

    // A planned end, as the fabric knows it if it does.
    End end_for(PortRef planned) const {
        const auto located = matching_.locate(planned);
        return located ? End{&out_.fabric, *located} : End{&plan_, planned};
    }
    static std::string text_of(const End& end) { return end.fabric->names.end(end.port); }
    static std::string text_of(const Place& cable) { return cat(text_of(cable[0]), " <-> ", text_of(cable[1])); }

    void explain(std::string check, Severity severity, std::string message, std::vector<Place> places) {
        out_.add(std::move(check), severity, std::move(message), std::move(places));
        for (const PortRef port : out_.ports_of(out_.faults.back())) out_.explained.insert(port);
    }

    std::string advice_for_absent(const std::vector<Place>& cables, const std::string& otherwise) const {
        for (const Place& cable : cables) {
            for (const End& end : cable) {
                const Port* port = end.fabric == &out_.fabric ? find(end.port) : nullptr;
                if (port == nullptr || port->physical_state != PhysicalState::disabled) continue;
                return cat(text_of(end), " is disabled: enable it (ibportstate).");
            }
        }
        return otherwise;
    }

    void report_stand_ins() {
        size_t unnamed = 0;
        for (const auto& [planned, node] : matching_.stand_ins()) {
            const bool same_name = lower(out_.names.name(node)) == lower(plan_.names.name(planned));
            if (!out_.names.is_named_uniquely(node) || same_name) {
                ++unnamed;
                continue;
            }
            const Node& found = out_.topology.nodes[node];
            const auto cabled = std::ranges::find_if(found.ports, is_cabled);
            const PortRef where{node, found.is_switch() ? uint8_t{0} : cabled->number};
            Place place = out_.cable_at(where);
            place.push_back({&plan_, {planned, where.port}});
            out_.add(
                "node_replaced", Severity::error,
                cat(out_.link_at(where), ": the plan has ", plan_.names.label(planned), " in the place of ",
                    out_.names.label(node), ". Cable the planned node here, or correct the plan or the node's name."),
                {place});
        }
        if (unnamed == 0) return;
        out_.not_checked.push_back(cat("The identity of ", counted(unnamed, "node"),
                                       ": neither GUID nor name tells it. ",
                                       "Each was taken for the node that the plan has in its place."));
    }

    void compare_cables() {
        std::set<PortRef> right;
        for (const Cable& cable : plan_.topology.cables()) {
            if (is_internal(plan_.topology, cable)) continue;
            if (!matching_.is_present(cable.one.node) || !matching_.is_present(cable.other.node)) continue;
            const auto one = matching_.locate(cable.one);
            const auto other = matching_.locate(cable.other);
            if (!one || !other) {
                report_absent_cable({end_for(cable.one), end_for(cable.other)});
            } else if (peer_of(*one) == other) {
                right.insert(std::min(*one, *other));
                const Rate planned = Rate::of(plan_.topology.port(cable.one));
                if (Rate::of(*find(*one)).falls_short_of(planned)) out_.planned_rates[std::min(*one, *other)] = planned;
            } else {
                planned_[*one] = *other;
                planned_[*other] = *one;
            }
        }
        for (const Cable& cable : out_.topology.cables()) {
            if (right.contains(cable.one) || is_internal(out_.topology, cable)) continue;
            if (!matching_.is_planned(cable.one.node) || !matching_.is_planned(cable.other.node)) continue;
            found_[cable.one] = cable.other;
            found_[cable.other] = cable.one;
        }
    }

    void report_absent_cable(Place cable) {
        const auto rank = [](const End& end) {
            return std::pair(!end.fabric->topology.node(end.port).is_switch(), text_of(end));
        };
        if (rank(cable[1]) < rank(cable[0])) std::swap(cable[0], cable[1]);
        const auto any_end = [&](bool (Comparison::*test)(PortRef) const) {
            return std::ranges::any_of(cable,
                                       [&](const End& end) { return end.fabric != &plan_ && (this->*test)(end.port); });
        };
        if (!whole() || any_end(&Comparison::is_unknown)) return;
        if (any_end(&Comparison::is_silent)) {
            return explain(
                "node_silent", Severity::error,
                cat(text_of(cable), ": the link is up, but no answer comes through it. Check the driver and ",
                    "M_Key at its ends, or replace this cable."),
                {cable});
        }
        explain("link_missing", Severity::error,
                cat(text_of(cable), ": this planned link is missing. ",
                    advice_for_absent({cable}, "Plug in, reseat or replace its cable.")),
                {cable});
    }

    // A port has at most one planned and one found cable, so the differences form chains and rings. Each is one
    // mistake.
    void report_wrong_cables() {
        while (!planned_.empty() || !found_.empty()) {
            std::vector<Cable> planned;
            std::vector<Cable> found;
            std::vector<PortRef> pending{(planned_.empty() ? found_ : planned_).begin()->first};
            while (!pending.empty()) {
                const PortRef port = pending.back();
                pending.pop_back();
                for (auto [from, to] : {std::pair(&planned_, &planned), std::pair(&found_, &found)}) {
                    const auto entry = from->extract(port);
                    if (!entry) continue;
                    from->erase(entry.mapped());
                    to->push_back({port, entry.mapped()});
                    pending.push_back(entry.mapped());
                }
            }
            report_mistake(planned, found);
        }
    }

    Place place_of(const Cable& cable) const { return {{&out_.fabric, cable.one}, {&out_.fabric, cable.other}}; }

    void report_mistake(const std::vector<Cable>& planned, const std::vector<Cable>& found) {
        if (found.empty()) return report_absent_cable(place_of(planned[0]));
        for (const Cable& cable : found) out_.misplaced.insert(std::min(cable.one, cable.other));
        if (planned.empty()) {
            return explain(
                "link_extra", Severity::warning,
                cat(out_.link_at(found[0].one), ": this cable is not in the plan. Remove it, or add it there."),
                {place_of(found[0])});
        }
        std::vector<Place> places;
        Strings links;
        std::set<PortRef> plugged;
        for (const Cable& cable : found) {
            plugged.insert({cable.one, cable.other});
            places.push_back(place_of(cable));
            links.push_back(out_.link_at(cable.one));
        }
        std::ranges::sort(links);
        bool ring = planned.size() == found.size();
        for (const Cable& cable : planned) {
            for (const PortRef end : {cable.one, cable.other}) {
                if (plugged.contains(end)) continue;
                ring = false;
                places.back().push_back({&out_.fabric, end});
            }
        }
        if (ring && found.size() == 2) {
            return explain("link_swapped", Severity::error,
                           cat(join(links, " and "), ": these two cables are swapped. ", exchange(planned[0])), places);
        }
        explain("link_miswired", Severity::error,
                cat(some_of(links), ": not cabled as planned. ",
                    planned.size() == 1 && found.size() == 1 ? move(planned[0], found[0]) : recable(planned)),
                places);
    }

    // Either pair of ends will do. Two ports of one switch are the closest together.
    std::string exchange(const Cable& planned) const {
        const auto pair_for = [&](PortRef port, PortRef partner) {
            const PortRef holder = peer_of(partner).value_or(partner);
            const int adapters =
                int{!out_.topology.node(port).is_switch()} + int{!out_.topology.node(holder).is_switch()};
            Strings ends{out_.names.end(port), out_.names.end(holder)};
            std::ranges::sort(ends);
            return std::tuple(port.node != holder.node, adapters, join(ends, " and "));
        };
        const auto best = std::min(pair_for(planned.one, planned.other), pair_for(planned.other, planned.one));
        return cat("Exchange the plugs in ", std::get<std::string>(best), ".");
    }

    std::string move(const Cable& planned, const Cable& found) const {
        const bool first_stays = planned.one == found.one || planned.one == found.other;
        const PortRef stays = first_stays ? planned.one : planned.other;
        return cat("Move the plug from ", out_.names.end(found.one == stays ? found.other : found.one), " to ",
                   out_.names.end(first_stays ? planned.other : planned.one), ".");
    }

    std::string recable(const std::vector<Cable>& planned) const {
        Strings links;
        for (const Cable& cable : planned) links.push_back(out_.names.link(cable.one, cable.other));
        std::ranges::sort(links);
        return cat("Cable them as ", some_of(links, 8), ".");
    }

    void report_extra_nodes() {
        const auto& nodes = out_.topology.nodes;
        std::vector<bool> open(nodes.size());
        for (uint32_t node = 0; node < nodes.size(); ++node) {
            open[node] = !matching_.is_planned(node) && !is_aggregation_node(nodes[node]);
        }
        const auto report = [&](PortRef port) {
            const Nodes group = take_connected(out_.topology, port.node, open);
            explain("node_extra", Severity::warning,
                    cat(out_.link_at(port), ": ", out_.names.label(port.node), " is not in the plan",
                        group.size() > 1 ? cat(", nor are ", those_behind(out_.fabric, group), " behind it") : "",
                        ". Unplug it, or add it there."),
                    {out_.cable_at(port)});
        };
        for (const Cable& cable : out_.topology.cables()) {
            if (open[cable.one.node] && matching_.is_planned(cable.other.node)) report(cable.one);
            if (open[cable.other.node] && matching_.is_planned(cable.one.node)) report(cable.other);
        }
        for (uint32_t node = 0; node < nodes.size(); ++node) {
            if (open[node] && std::ranges::any_of(nodes[node].ports, is_cabled)) report({node, 0});
        }
    }

    // The planned cables from the fabric to a node that it lacks.
    std::vector<Place> cables_to(uint32_t missing) const {
        std::vector<Place> cables;
        for (const Port& port : plan_.topology.nodes[missing].ports) {
            if (!port.peer || !matching_.locate(*port.peer)) continue;
            cables.push_back({end_for(*port.peer), {&plan_, {missing, port.number}}});
        }
        return cables;
    }

    void report_missing_nodes() {
        const auto& nodes = plan_.topology.nodes;
        std::vector<bool> hidden(nodes.size());  // missing, as is all that it is cabled to
        std::set<std::string> living_hosts;
        Nodes switches;
        std::map<std::string, Nodes> hosts;
        for (uint32_t node = 0; node < nodes.size(); ++node) {
            const std::string& host = plan_.names.host(node);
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
        for (const uint32_t node : switches) report_missing_switch(take_connected(plan_.topology, node, hidden));
        for (const auto& [host, adapters] : hosts) {
            std::vector<Place> cables;
            for (const uint32_t node : adapters) std::ranges::copy(cables_to(node), std::back_inserter(cables));
            if (living_hosts.contains(host)) {
                for (const Place& cable : cables) report_absent_cable(cable);
            } else {
                report_missing_host(cables);
            }
        }
        for (const bool only_switches : {true, false}) {
            for (uint32_t node = 0; node < nodes.size(); ++node) {
                if (!hidden[node] || (only_switches && !nodes[node].is_switch())) continue;
                report_missing_switch(take_connected(plan_.topology, node, hidden));
            }
        }
    }

    bool all_unknown(const std::vector<Place>& cables) const {
        return !cables.empty() &&
               std::ranges::all_of(cables, [&](const Place& cable) { return is_unknown(cable[0].port); });
    }
    bool any_silent(const std::vector<Place>& cables) const {
        return std::ranges::any_of(cables, [&](const Place& cable) { return is_silent(cable[0].port); });
    }
    static std::string text_of(const std::vector<Place>& cables) {
        Strings links;
        for (const Place& cable : cables) links.push_back(text_of(cable));
        std::ranges::sort(links);
        return some_of(links, 2);
    }

    void report_missing_host(const std::vector<Place>& cables) {
        if (all_unknown(cables)) return;
        if (any_silent(cables)) {
            return explain("node_silent", Severity::error,
                           cat(text_of(cables), ": the link is up, but the host does not answer. Check its driver and ",
                               "M_Key, or restart it."),
                           cables);
        }
        explain(
            "node_missing", Severity::error,
            cat(text_of(cables), ": the host is missing from the fabric. ",
                advice_for_absent(cables, "Check that it is on and has its driver, then reseat or replace the cable.")),
            cables);
    }

    void report_missing_switch(const Nodes& group) {
        const auto cables = cables_to(group[0]);
        if (all_unknown(cables)) return;
        const bool silent = any_silent(cables);
        std::string advice =
            silent ? "Restart it, or check its M_Key." : advice_for_absent(cables, "Check its power and cables.");
        if (cables.empty())
            advice = "Nothing that it should be cabled to is there either: is this the plan of this fabric?";
        out_.add(
            silent ? "node_silent" : "node_missing", Severity::error,
            cat(plan_.names.label(group[0]), silent ? " has links, but does not answer" : " is missing from the fabric",
                group.size() > 1 ? cat(", which cuts off ", those_behind(plan_, group)) : "", ". ",
                cables.empty() ? "" : cat("Its cables: ", text_of(cables), ". "), advice),
            {{{&plan_, {group[0], 0}}}});
        for (const Place& cable : cables) out_.explained.insert(cable[0].port);
    }

    Assessment& out_;
    const NamedFabric& plan_;
    const Matching matching_;
    // Between the fabric's ports, from both ends: planned but not found, and found but not planned.
    std::map<PortRef, PortRef> planned_, found_;
};

}  // namespace

void compare_cabling(Assessment& assessment, const NamedFabric& plan) { Comparison(assessment, plan).run(); }

}  // namespace ibkit::fabric
