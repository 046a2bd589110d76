#include "fabric/checks/rate_check.h"

#include <bit>

namespace ibkit::fabric {
namespace {

Rate best_common(Abilities one, Abilities other) {
    const auto highest = [](unsigned bits) { return static_cast<uint8_t>(std::bit_width(bits) - 1); };
    Rate best;
    if (const unsigned lanes = one.lanes & other.lanes) best.lanes = highest(lanes);
    if (const unsigned speeds = one.speeds & other.speeds) best.speed = static_cast<Speed>(highest(speeds));
    return best;
}

class RateCheck {
  public:
    explicit RateCheck(Assessment& assessment) : out_(assessment) {
        std::map<Model, std::map<Rate, size_t>> counts;
        for_each_port(out_.topology, [&](PortRef ref, const Port& port) {
            if (port.peer && port.speed) ++counts[model_of(ref)][Rate::of(port)];
        });
        for (const auto& [model, rates] : counts) usual_[model] = most_common(rates);
    }

    void run() {
        size_t unjudged = 0;
        for (const Cable& cable : out_.topology.cables()) {
            if (is_internal(out_.topology, cable) || out_.misplaced.contains(cable.one)) continue;
            const Rate rate = Rate::of(out_.topology.port(cable.one));
            const Rate best = supported(cable);
            const bool known = best.lanes && best.speed && rate.lanes && rate.speed;
            if (!known) ++unjudged;
            const auto planned = out_.planned_rates.find(cable.one);
            if (rate.falls_short_of(best) && !is_site_policy(cable)) {
                report(cable, may_be_by_design(cable) ? Severity::warning : Severity::error,
                       cat("both ends support ", best));
            } else if (planned != out_.planned_rates.end()) {
                report(cable, Severity::error, cat("the plan has ", planned->second));
            } else if (!known && rate.falls_short_of(usual(cable))) {
                report(cable, Severity::warning, cat("most links of such devices run at ", usual(cable)));
            }
        }
        if (unjudged == 0) return;
        out_.not_checked.push_back(cat("Width and speed against what both ends support, on ", counted(unjudged, "link"),
                                       ": that is not known. Rates were compared with the plan and with each other."));
    }

  private:
    using Model = std::pair<NodeKind, std::optional<uint16_t>>;

    Model model_of(PortRef ref) const { return {out_.topology.node(ref).kind, out_.topology.node(ref).device_id}; }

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

    // The lower of what the two models mostly run at. Of unknown models, the speeds may rightly differ.
    Rate usual(const Cable& cable) {
        const Rate one = usual_[model_of(cable.one)];
        const Rate other = usual_[model_of(cable.other)];
        const bool known = model_of(cable.one).second && model_of(cable.other).second;
        return {std::min(one.lanes, other.lanes), known ? std::min(one.speed, other.speed) : std::nullopt};
    }

    // The link runs at all that is enabled, and so do most links of its kind.
    bool is_site_policy(const Cable& cable) {
        const Rate rate = Rate::of(out_.topology.port(cable.one));
        return rate == enabled(cable) && rate.lanes > 1 && rate == usual_[model_of(cable.one)] &&
               rate == usual_[model_of(cable.other)];
    }

    // An HDR100 or NDR200 card, or a splitter cable, can do less than the width and the speed that a port announces.
    bool may_be_by_design(const Cable& cable) {
        const Rate rate = Rate::of(out_.topology.port(cable.one));
        const PortRef host = out_.topology.node(cable.one).is_switch() ? cable.other : cable.one;
        return !out_.topology.node(host).is_switch() && !out_.planned_rates.contains(cable.one) && rate.lanes > 1 &&
               rate.speed >= Speed::edr && rate == usual_[model_of(host)];
    }

    void report(const Cable& cable, Severity severity, const std::string& but) {
        const Rate rate = Rate::of(out_.topology.port(cable.one));
        const char* advice = "Reseat or replace this cable.";
        if (rate == supported(cable)) {
            advice = "Its ends support no more: check that they are the planned models.";
        } else if (rate == enabled(cable)) {
            advice = "No more is enabled on its ports: enable it (ibportstate), or else replace this cable.";
        }
        out_.add_at(cable.one, "link_degraded", severity, cat("runs at ", rate, ", but ", but, ". ", advice));
    }

    Assessment& out_;
    std::map<Model, Rate> usual_;
};

}  // namespace

void check_rates(Assessment& assessment) { RateCheck(assessment).run(); }

}  // namespace ibkit::fabric
