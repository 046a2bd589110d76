#include "fabric/checks/rate_check.h"

#include <bit>

#include "fabric/planes.h"

namespace ibkit::fabric {
namespace {

Rate best_common(Abilities one, Abilities other) {
    const auto highest = [](unsigned bits) { return static_cast<uint8_t>(std::bit_width(bits) - 1); };
    Rate best;
    if (const unsigned lanes = one.lanes & other.lanes) best.lanes = highest(lanes);
    if (const unsigned speeds = one.speeds & other.speeds) best.speed = static_cast<Speed>(highest(speeds));
    return best;
}

// As cards and splitter cables are sold: HDR100, NDR200, or EDR on a later chip.
bool is_sold(const Rate& rate) { return rate.lanes > 1 && rate.speed >= Speed::edr; }

class RateCheck {
  public:
    explicit RateCheck(Assessment& assessment) : out_(assessment), cables_(out_.topology.cables()) {
        std::erase_if(cables_, [&](const Cable& cable) { return is_internal(out_.topology, cable); });
        std::map<Model, std::map<Rate, size_t>> counts;
        std::map<uint32_t, std::map<Rate, size_t>> trunk_counts;
        for (const Cable& cable : cables_) {
            const Rate rate = rate_of(cable);
            if (!rate.speed) continue;
            for (const PortRef end : {cable.one, cable.other}) {
                ++counts[model_of(end)][rate];
                if (!host_end(cable)) ++trunk_counts[end.node][rate];
            }
        }
        for (const auto& [model, rates] : counts) usual_[model] = most_common(rates);
        for (const auto& [node, rates] : trunk_counts) usual_trunks_[node] = most_common(rates);
    }

    void run() {
        check_planes();
        size_t unjudged = 0;
        for (const Cable& cable : cables_) {
            if (out_.misplaced.contains(cable.one) || lacking_planes_.contains(cable.one)) continue;
            if (!knows_abilities(cable)) ++unjudged;
            judge(cable);
        }
        report();
        out_.checked.emplace_back("rates");
        if (unjudged < cables_.size()) out_.checked.emplace_back("abilities");
        if (unjudged == 0) return;
        out_.not_checked.push_back(cat("Width and speed against what both ends support, on ", counted(unjudged, "link"),
                                       ": that is not known. Rates were compared with the plan and with each other."));
    }

  private:
    using Model = std::pair<NodeKind, std::optional<uint16_t>>;
    struct Shortfall {
        Cable cable;
        Severity severity;
        std::string but;
        bool against_plan = false;
    };

    Model model_of(PortRef ref) const { return {out_.topology.node(ref).kind, out_.topology.node(ref).device_id}; }

    std::optional<PortRef> host_end(const Cable& cable) const {
        for (const PortRef end : {cable.one, cable.other}) {
            if (!out_.topology.node(end).is_switch()) return end;
        }
        return std::nullopt;
    }

    // The width of a multi-plane cable is judged by check_planes alone.
    static Rate rate_of(const Port& port) { return {port.planes ? kPlanes : port.lanes, port.speed}; }
    Rate rate_of(const Cable& cable) const { return rate_of(out_.topology.port(cable.one)); }

    Rate enabled(const Cable& cable) const {
        return best_common(out_.topology.port(cable.one).enabled, out_.topology.port(cable.other).enabled);
    }

    Rate supported(const Cable& cable) const {
        Abilities one = out_.topology.port(cable.one).supported;
        // 8X and 12X take the connectors of two or three ports, so they count only where they are enabled.
        constexpr uint16_t kUpToFourLanes = 0x1f;
        if (enabled(cable).lanes <= 4) one.lanes &= kUpToFourLanes;
        return best_common(one, out_.topology.port(cable.other).supported);
    }

    bool knows_abilities(const Cable& cable) const {
        return supported(cable).lanes && supported(cable).speed && rate_of(cable).lanes && rate_of(cable).speed;
    }

    // The lower of what the two models mostly run at. Of unknown models, the speeds may rightly differ.
    Rate usual(const Cable& cable) {
        const Rate one = usual_[model_of(cable.one)];
        const Rate other = usual_[model_of(cable.other)];
        const bool known = model_of(cable.one).second && model_of(cable.other).second;
        return {std::min(one.lanes, other.lanes), known ? std::min(one.speed, other.speed) : std::nullopt};
    }

    // The best of the cables between the same two nodes, or what both switches mostly run at towards switches.
    Rate beside(const Cable& cable) {
        Rate bundle;
        for (const Port& port : out_.topology.node(cable.one).ports) {
            if (port.speed && port.peer && port.peer->node == cable.other.node)
                bundle = std::max(bundle, rate_of(port));
        }
        if (host_end(cable) || rate_of(cable).falls_short_of(bundle)) return bundle;
        const Rate one = usual_trunks_[cable.one.node];
        const Rate other = usual_trunks_[cable.other.node];
        return {std::min(one.lanes, other.lanes), std::min(one.speed, other.speed)};
    }

    // The link runs at all that is enabled, and so do most links of its kind and those beside it.
    bool is_site_policy(const Cable& cable) {
        const Rate rate = rate_of(cable);
        return rate == enabled(cable) && rate.lanes > 1 && rate == usual_[model_of(cable.one)] &&
               rate == usual_[model_of(cable.other)] && !rate.falls_short_of(beside(cable));
    }

    void check_planes() {
        uint8_t most_chips = 0;
        for (const Node& node : out_.topology.nodes) most_chips = std::max(most_chips, node.planes.value_or(0));
        if (most_chips == 1) out_.not_checked.emplace_back("Lost planes: only one plane of the fabric was seen.");
        if (most_chips <= 1) return;
        for (uint32_t node = 0; node < out_.topology.nodes.size(); ++node) {
            const uint8_t chips = out_.topology.nodes[node].planes.value_or(kPlanes);
            if (chips >= kPlanes || !out_.topology.unfinished.empty()) continue;
            out_.add("link_degraded", Severity::error,
                     cat(out_.names.label(node), ": only ", chips, " of its ", kPlanes, " chips are on the fabric, so ",
                         "each of its cables lacks a plane. Check the switch's health, and restart it."),
                     {{{&out_.fabric, {node, 0}}}});
        }
        for (const Cable& cable : cables_) {
            const uint8_t planes = out_.topology.port(cable.one).planes.value_or(kPlanes);
            const auto chips = [&](PortRef end) { return out_.topology.node(end).planes.value_or(kPlanes); };
            if (planes >= std::min(chips(cable.one), chips(cable.other)) || !out_.topology.unfinished.empty()) continue;
            lacking_planes_.insert(cable.one);
            out_.explained.insert(cable.one);
            out_.explained.insert(cable.other);
            out_.add_at(cable.one, "link_degraded", Severity::error,
                        cat("only ", planes, " of its ", kPlanes, " planes work. Reseat or replace this cable."));
        }
    }

    void judge(const Cable& cable) {
        const Rate rate = rate_of(cable);
        const auto entry = out_.planned_rates.find(cable.one);
        const Rate planned = entry == out_.planned_rates.end() ? Rate{} : entry->second;
        const bool against_plan = rate.falls_short_of(planned);
        // A plan may have been written from a fabric with faults, so it does not excuse what nobody would plan.
        const bool excuses = !against_plan && rate.lanes != 1 && (is_sold(rate) || !rate.falls_short_of(beside(cable)));
        const auto is_below = [&](const Rate& wanted) {
            const bool narrower = rate.lanes && rate.lanes < wanted.lanes;
            const bool slower = rate.speed && rate.speed < wanted.speed;
            return (narrower && !(excuses && planned.lanes)) || (slower && !(excuses && planned.speed));
        };
        const auto note = [&](Severity severity, std::string but) {
            found_.push_back({cable, severity, std::move(but), against_plan});
        };
        if (is_below(supported(cable)) && !is_site_policy(cable)) {
            const auto host = host_end(cable);
            const bool by_design = host && !against_plan && is_sold(rate) && rate == usual_[model_of(*host)];
            note(by_design ? Severity::warning : Severity::error, cat("both ends support ", supported(cable)));
        } else if (against_plan) {
            note(Severity::error, cat("the plan has ", planned));
        } else if (!knows_abilities(cable) && is_below(usual(cable))) {
            note(Severity::warning, cat("most links of such devices run at ", usual(cable)));
        } else if (!knows_abilities(cable) && is_below(beside(cable))) {
            note(Severity::warning, cat("the links beside it run at ", beside(cable)));
        }
    }

    // The sets of like ports that a cable is in: those of a model, of like hosts, of one rail of those, and of a
    // switch.
    Strings classes_of(const Cable& cable) const {
        const auto host = host_end(cable);
        if (!host) return {cat("trunks ", cable.one.node), cat("trunks ", cable.other.node)};
        const uint16_t model = model_of(*host).second.value_or(0);
        Strings all{cat("model ", model), cat("switch ", (*host == cable.one ? cable.other : cable.one).node)};
        if (out_.names.host(host->node).empty()) return all;
        const std::string family = out_.names.family(host->node);
        all.push_back(cat("hosts ", model, " ", family));
        all.push_back(cat("rail ", family, " ", out_.names.device(host->node), " ", host->port));
        return all;
    }

    // Those that fall short together with nearly all of a class.
    std::set<PortRef> class_members() const {
        std::map<std::string, size_t> sizes;
        std::map<std::pair<std::string, Rate>, std::vector<PortRef>> slow;
        for (const Cable& cable : cables_) {
            for (const auto& name : classes_of(cable)) ++sizes[name];
        }
        for (const Shortfall& one : found_) {
            for (const auto& name : classes_of(one.cable)) slow[{name, rate_of(one.cable)}].push_back(one.cable.one);
        }
        std::set<PortRef> members;
        for (const auto& [key, ports] : slow) {
            if (ports.size() > 1 && 4 * ports.size() >= 3 * sizes[key.first])
                members.insert(ports.begin(), ports.end());
        }
        return members;
    }

    void report() {
        if (found_.empty()) return;
        const auto members = class_members();
        std::map<std::tuple<Rate, bool, bool>, std::vector<Shortfall>> groups;
        for (const Shortfall& one : found_)
            groups[{rate_of(one.cable), members.contains(one.cable.one), one.against_plan}].push_back(one);
        for (const auto& [key, group] : groups) {
            const auto& [rate, is_class, against_plan] = key;
            const size_t too_many_for_chance = std::max<size_t>(8, cables_.size() / 50);
            if (is_class || (is_sold(rate) && group.size() >= too_many_for_chance)) {
                report_class(group, is_class && is_sold(rate) && !against_plan);
            } else {
                for (const Shortfall& one : group) report_cable(one);
            }
        }
    }

    void report_class(const std::vector<Shortfall>& group, bool may_be_by_design) {
        Strings links;
        std::vector<Place> places;
        std::set<std::string> hosts;
        Severity severity = Severity::warning;
        for (const Shortfall& one : group) {
            links.push_back(out_.link_at(one.cable.one));
            places.push_back(out_.cable_at(one.cable.one));
            severity = std::min(severity, one.severity);
            if (const auto end = host_end(one.cable)) {
                const std::string& host = out_.names.host(end->node);
                hosts.insert(host.empty() ? out_.names.label(end->node) : host);
            }
        }
        std::ranges::sort(links);
        out_.add("link_degraded", may_be_by_design && hosts.size() > 1 ? Severity::warning : severity,
                 cat(some_of(links), ": these ", links.size(), " links all run at ", rate_of(group[0].cable), ", but ",
                     group[0].but, ". Check the kind of their cables and cards, and their ports' settings. ",
                     "If the rate is meant, give it in the plan."),
                 std::move(places));
    }

    void report_cable(const Shortfall& one) {
        const Rate rate = rate_of(one.cable);
        const char* advice = "Reseat or replace this cable.";
        if (rate == supported(one.cable)) {
            advice = "Its ends support no more: check that they are the planned models.";
        } else if (rate == enabled(one.cable)) {
            advice = "No more is enabled on its ports: enable it (ibportstate), or else replace this cable.";
        }
        out_.add_at(one.cable.one, "link_degraded", one.severity,
                    cat("runs at ", rate, ", but ", one.but, ". ", advice));
    }

    Assessment& out_;
    std::vector<Cable> cables_;
    std::map<Model, Rate> usual_;
    std::map<uint32_t, Rate> usual_trunks_;  // by switch
    std::set<PortRef> lacking_planes_;       // by Cable::one
    std::vector<Shortfall> found_;
};

}  // namespace

void check_rates(Assessment& assessment) { RateCheck(assessment).run(); }

}  // namespace ibkit::fabric
