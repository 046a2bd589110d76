#include "fabric/checks/cabling.h"

#include "fabric/checks/absences.h"
#include "fabric/checks/mistakes.h"
#include "fabric/panel.h"
#include "fabric/planes.h"
#include "fabric/untrusted_text.h"

namespace ibkit::fabric {
namespace {

using Nodes = std::vector<uint32_t>;

bool is_cabled(const Port& port) { return port.peer.has_value(); }

// A plan's "200G" is 4xHDR or 2xNDR, so the link's own width settles it where it can.
Rate planned_rate(const Port& planned, const Port& found, bool has_twin_ports) {
    if (!planned.gbps) return Rate::of(planned);
    if (has_twin_ports && planned.gbps == 800) return {4, Speed::ndr};  // the plug holds two links
    const uint8_t own = found.planes ? kPlanes : found.lanes.value_or(4);
    if (found.speed && own * lane_gbps(*found.speed) == *planned.gbps) return {own, found.speed};
    std::optional<Rate> best;
    for (const uint8_t lanes : {4, 2, 1}) {
        const auto speed = std::ranges::find(kLaneGbps, static_cast<double>(*planned.gbps) / lanes);
        if (speed == kLaneGbps.end()) continue;
        const Rate rate{lanes, static_cast<Speed>(speed - kLaneGbps.begin())};
        const bool is_met = found.speed && own * lane_gbps(*found.speed) > *planned.gbps;
        if (!Rate{own, found.speed}.falls_short_of(rate)) return rate;
        if (!best && !is_met) best = rate;
    }
    return best.value_or(Rate{});
}

class Comparison {
  public:
    Comparison(Assessment& assessment, const Matching& matching)
        : out_(assessment),
          plan_(matching.plan()),
          matching_(matching),
          cables_(out_.plan_scope.emplace(plan_.topology, plan_.names).divide(out_.topology)),
          absences_(assessment, plan_, matching_, Absences::Source::plan) {}

    void run() {
        std::ranges::copy(describe_gaps(out_.topology, cables_.left_out), std::back_inserter(out_.not_checked));
        out_.checked.emplace_back("plan");
        report_stand_ins();
        report_guessed_rails();
        for (const Cable& cable : report_mistakes(out_, compare_cables()))
            absences_.report_cable({{&out_.fabric, cable.one}, {&out_.fabric, cable.other}});
        report_extra_nodes();
        if (whole()) {
            absences_.report_nodes();
        } else {
            out_.not_checked.emplace_back("Missing nodes and cables: the scan did not get everywhere.");
        }
    }

  private:
    bool whole() const { return out_.topology.unfinished.empty(); }
    std::optional<PortRef> peer_of(PortRef port) const {
        const Port* known = out_.topology.node(port).find_port(port.port);
        return known != nullptr ? known->peer : std::nullopt;
    }

    bool is_ndr(PortRef port) const {
        const auto panel = panel_of(out_.topology.node(port));
        return panel == Panel::ndr || panel == Panel::split_ndr;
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

    void report_guessed_rails() {
        std::set<std::string> hosts;
        for (const auto& [planned, port] : matching_.guessed_ports())
            hosts.insert(printable(out_.names.host(port.node)));
        if (hosts.empty()) return;
        out_.not_checked.push_back(
            cat("The rails of ", counted(hosts.size(), "host"), " (", some_of({hosts.begin(), hosts.end()}, 3),
                "): the plan does not call their adapters as they call themselves, so any adapter may have any of its ",
                "host's cables. Write the devices' names in the plan, and give host_ports, as the playbooks do."));
    }

    Differences compare_cables() {
        Differences differences(out_.topology);
        PortSet right;
        for (const Cable& cable : plan_.topology.cables()) {
            if (is_internal(plan_.topology, cable)) continue;
            if (!matching_.is_present(cable.one.node) || !matching_.is_present(cable.other.node)) continue;
            const auto one = matching_.locate(cable.one);
            const auto other = matching_.locate(cable.other);
            if (!one || !other) {
                absences_.report_cable({absences_.end_for(cable.one), absences_.end_for(cable.other)});
                continue;
            }
            differences.count_planned({*one, *other});
            if (peer_of(*one) == other) {
                right.insert(std::min(*one, *other));
                const Port& wanted = plan_.topology.port(cable.one);
                const Rate planned =
                    planned_rate(wanted, out_.topology.port(*one), wanted.gbps && (is_ndr(*one) || is_ndr(*other)));
                if (planned != Rate{}) out_.planned_rates[std::min(*one, *other)] = planned;
            } else {
                differences.planned.add({*one, *other});
            }
        }
        for (const Cable& cable : cables_.left_out) {
            if (right.contains(cable.one)) continue;
            differences.left_out.insert(cable.one);
            differences.left_out.insert(cable.other);
        }
        for (const Cable& cable : cables_.covered) {
            const bool is_known = matching_.is_planned(cable.one.node) && matching_.is_planned(cable.other.node);
            if (is_known && !right.contains(cable.one)) differences.found.add(cable);
        }
        return differences;
    }

    void report_extra_nodes() {
        const auto& nodes = out_.topology.nodes;
        std::vector<bool> open(nodes.size());
        for (const Cable& cable : cables_.covered) {
            for (const uint32_t node : {cable.one.node, cable.other.node}) open[node] = !matching_.is_planned(node);
        }
        const auto report = [&](PortRef port) {
            const Nodes group = take_connected(out_.topology, port.node, open);
            out_.explain("node_extra", Severity::warning,
                         cat(out_.link_at(port), ": ", out_.names.label(port.node), " is not in the plan",
                             group.size() > 1 ? cat(", nor are ", those_behind(out_.fabric, group), " behind it") : "",
                             ". Unplug it, or add it there."),
                         {out_.cable_at(port)});
        };
        for (const Cable& cable : cables_.covered) {
            if (open[cable.one.node] && matching_.is_planned(cable.other.node)) report(cable.one);
            if (open[cable.other.node] && matching_.is_planned(cable.one.node)) report(cable.other);
        }
        for (uint32_t node = 0; node < nodes.size(); ++node) {
            if (open[node]) report({node, 0});
        }
    }

    Assessment& out_;
    const NamedFabric& plan_;
    const Matching& matching_;
    const PlanScope::Cables cables_;  // of the fabric
    Absences absences_;
};

}  // namespace

void compare_cabling(Assessment& assessment, const Matching& matching) { Comparison(assessment, matching).run(); }

}  // namespace ibkit::fabric
