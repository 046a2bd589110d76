#include "fabric/checks/cabling.h"

#include "fabric/checks/absences.h"

namespace ibkit::fabric {
namespace {

using Nodes = std::vector<uint32_t>;

bool is_cabled(const Port& port) { return port.peer.has_value(); }

class Comparison {
  public:
    Comparison(Assessment& assessment, const NamedFabric& plan)
        : out_(assessment),
          plan_(plan),
          matching_(plan, assessment.fabric),
          absences_(assessment, plan, matching_, Absences::Source::plan) {}

    void run() {
        out_.has_plan = true;
        report_stand_ins();
        compare_cables();
        report_wrong_cables();
        report_extra_nodes();
        if (whole()) {
            absences_.report_nodes();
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
                absences_.report_cable({absences_.end_for(cable.one), absences_.end_for(cable.other)});
            } else if (peer_of(*one) == other) {
                right.insert(std::min(*one, *other));
                const Rate planned = Rate::of(plan_.topology.port(cable.one));
                if (planned != Rate{}) out_.planned_rates[std::min(*one, *other)] = planned;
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
        if (found.empty()) return absences_.report_cable(place_of(planned[0]));
        for (const Cable& cable : found) out_.misplaced.insert(std::min(cable.one, cable.other));
        if (planned.empty()) {
            return out_.explain(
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
            return out_.explain("link_swapped", Severity::error,
                                cat(join(links, " and "), ": these two cables are swapped. ", exchange(planned[0])),
                                places);
        }
        out_.explain("link_miswired", Severity::error,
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
            out_.explain("node_extra", Severity::warning,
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

    Assessment& out_;
    const NamedFabric& plan_;
    const Matching matching_;
    Absences absences_;
    // Between the fabric's ports, from both ends: planned but not found, and found but not planned.
    std::map<PortRef, PortRef> planned_, found_;
};

}  // namespace

void compare_cabling(Assessment& assessment, const NamedFabric& plan) { Comparison(assessment, plan).run(); }

}  // namespace ibkit::fabric
