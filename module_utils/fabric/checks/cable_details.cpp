#include "fabric/checks/cable_details.h"

#include "fabric/checks/counter_checks.h"
#include "fabric/panel.h"
#include "fabric/physical/inventory.h"

namespace ibkit::fabric {
namespace {

bool is_hot(const CableEnd& end) { return end.highest_temperature > 0 && end.temperature > end.highest_temperature; }

// Empty if each lane is within the module's own alarm limits, or it has none.
std::string light_alarm(const Light& light, std::string_view direction) {
    for (size_t lane = 0; lane < light.lanes.size(); ++lane) {
        const auto power = light.lanes[lane];
        if (!power || (light.low && light.high && light.low >= light.high)) continue;
        const bool is_weak = power < light.low;
        if (!is_weak && !(light.high && power > light.high)) continue;
        return cat(direction, " ", fixed(*power, 1), " dBm on lane ", lane + 1, ", ", is_weak ? "below" : "above",
                   " its plug's alarm limit of ", fixed((is_weak ? light.low : light.high).value_or(0), 1), " dBm.");
    }
    return "";
}

class CableCheck {
  public:
    CableCheck(Assessment& assessment, PhysicalLayer& layer, std::optional<double> max_ber, const EarlierCounts* since)
        : out_(assessment), layer_(layer), max_ber_(max_ber), since_(since) {}

    void run() {
        for (CableEnd& end : layer_.ends) note_verdict(end);
        for (const size_t index : suspect_faults(out_)) complete(out_.faults[index]);
        for (const CableEnd& end : layer_.ends) {
            if (!judged_.contains(end.port)) judge(end.port);
        }
        for (const auto& [node, hot] : hot_) report_heat(node, hot);
        if (unjudged_ == 0) return;
        out_.not_checked.push_back(cat(
            "Bit error rates at ", counted(unjudged_, "cable end"), ": too few bits have passed to tell, or the link ",
            "went down meanwhile. Scan again after 15 minutes, with this scan's snapshot as since."));
    }

  private:
    using Ends = std::vector<const CableEnd*>;
    // What is wrong with the signal of a link.
    struct Trouble {
        Grade grade = Grade::good;
        std::string what = {};
        bool may_be_old = false;
    };

    struct HotPlug {
        const CableEnd* end;
        std::string details;
    };

    RateVerdict verdict_on(const CableEnd& end) const { return judge_error_rate(out_.topology, end, max_ber_, since_); }

    void note_verdict(CableEnd& end) {
        const RateVerdict verdict = verdict_on(end);
        const bool is_judged = verdict.grade != Grade::unjudged;
        end.judged_ber = is_judged ? std::optional(verdict.rate) : std::nullopt;
        end.ber_limit = is_judged ? std::optional(verdict.limit) : std::nullopt;
        if (!is_judged && end.has_rates()) ++unjudged_;
    }

    Ends take_ends(const std::vector<PortRef>& ports) {
        Ends ends;
        for (const PortRef port : ports) {
            judged_.insert(port);
            if (const CableEnd* end = layer_.find(port)) ends.push_back(end);
        }
        return ends;
    }

    Trouble trouble_of(const Ends& ends) const {
        Trouble worst;
        for (const CableEnd* end : ends) {
            const RateVerdict verdict = verdict_on(*end);
            if (verdict.grade > worst.grade) worst = {verdict.grade, in_words(verdict, end->port), verdict.may_be_old};
        }
        // A weak sender explains a weak reception opposite.
        for (const auto& [light, direction] :
             {std::pair(&CableEnd::sent, "sends"), {&CableEnd::received, "receives"}}) {
            for (const CableEnd* end : ends) {
                const std::string alarm = light_alarm(end->*light, direction);
                if (alarm.empty()) continue;
                return {std::max(worst.grade, Grade::marginal),
                        cat(worst.what, worst.what.empty() ? "" : " ", out_.names.end(end->port), " ", alarm)};
            }
        }
        return worst;
    }

    std::string in_words(const RateVerdict& verdict, PortRef port) const {
        return cat(out_.names.end(port), " has a bit error rate of ", scientific(verdict.rate),
                   " after error correction (limit ", scientific(verdict.exceeded), "): ", fixed(verdict.errors, 0),
                   verdict.of_symbols ? " symbol" : " effective", " errors in ", verdict.is_growth ? "the last " : "",
                   duration_text(std::max(verdict.seconds, 0.1)), ".");
    }

    std::string advice_on(const Trouble& trouble, PortRef port) const {
        const auto peer = out_.topology.port(port).peer;
        const char* cure = peer && is_backplane(out_.topology, {port, *peer})
                               ? "Reseat the director's two modules, between which this link runs."
                               : "Clean, reseat or replace this cable.";
        if (!trouble.may_be_old) return cure;
        return "They may be from plugging or a restart: scan again later with since, and see whether they grow. " +
               std::string(cure) + " If that was done, reset these errors with mstlink --pc.";
    }

    Finding finding_of(const Trouble& trouble, PortRef port) const {
        std::string message = cat(out_.link_at(port), ": ", trouble.what, " ", advice_on(trouble, port));
        if (trouble.grade == Grade::bad) return {"cable_errors", Severity::error, std::move(message)};
        return {"link_marginal", Severity::warning, std::move(message)};
    }

    std::string describe(const Ends& ends) const {
        std::string text;
        for (const CableEnd* end : ends) {
            Strings parts;
            if (end->part_number) parts.push_back(cat("part ", *end->part_number));
            if (end->serial_number) parts.push_back(cat("serial ", *end->serial_number));
            if (end->temperature)
                parts.push_back(cat(fixed(*end->temperature, 0), " C", is_hot(*end) ? " (too hot)" : ""));
            if (has_link(out_.topology.port(end->port)))
                parts.push_back(cat("bit error rate ", end->judged_ber ? scientific(*end->judged_ber) : "not checked"));
            if (!parts.empty()) text += cat(" At ", out_.names.end(end->port), ": ", join(parts), ".");
        }
        return text;
    }

    void complete(Fault& fault) {
        const auto ports = out_.ports_of(fault);
        const bool is_first = !judged_.contains(ports[0]);
        const Ends ends = take_ends(ports);
        Finding& finding = fault.finding;
        const Trouble trouble = is_first ? trouble_of(ends) : Trouble();
        if (trouble.grade > Grade::good && finding.check == "counter_total") {
            finding = finding_of(trouble, ports[0]);  // which says more than a total of unknown age
        } else if (trouble.grade > Grade::good) {
            finding.message += cat(" ", trouble.what);
            // Under its own name, so that acknowledging the lesser fault does not hide this one.
            if (trouble.grade == Grade::bad) finding = {"cable_errors", Severity::error, finding.message};
        }
        finding.message += describe(ends);
        // Heat explains errors that are new, but no total of unknown age.
        if (finding.check == "counter_total" || finding.check == "counter_saturated") note_heat(ends);
    }

    void judge(PortRef port) {
        std::vector<PortRef> ports;
        for (const End& end : out_.cable_at(port)) ports.push_back(end.port);
        const Ends ends = take_ends(ports);
        if (const Trouble trouble = trouble_of(ends); trouble.grade > Grade::good) {
            out_.faults.push_back({finding_of(trouble, port), {out_.cable_at(port)}});
            out_.faults.back().finding.message += describe(ends);
            return;
        }
        note_heat(ends);
    }

    void note_heat(const Ends& ends) {
        const auto hot = std::ranges::find_if(ends, [](const CableEnd* end) { return is_hot(*end); });
        if (hot != ends.end()) hot_[(*hot)->port.node].push_back({*hot, describe(ends)});
    }

    // A twin-port plug is in two links, and several hot plugs are their switch's fault.
    void report_heat(uint32_t node, const std::vector<HotPlug>& hot) {
        constexpr size_t kSeveral = 3;
        std::map<std::string, std::vector<const HotPlug*>> plugs;
        Strings ports;
        std::vector<Place> all;
        for (const HotPlug& one : hot) {
            plugs[one.end->serial_number.value_or(cat(one.end->port.port))].push_back(&one);
            ports.push_back(cat(one.end->port.port));
            all.push_back(out_.cable_at(one.end->port));
        }
        if (plugs.size() >= kSeveral) {
            return out_.add("cable_hot", Severity::warning,
                            cat(out_.names.plug({node, 0}), ": ", plugs.size(),
                                " plugs are above their own temperature limits, in ports ", some_of(ports, 8),
                                ". Check its fans and the airflow."),
                            std::move(all));
        }
        for (const auto& [serial, links] : plugs) {
            out_.add_at(links[0]->end->port, "cable_hot", Severity::warning,
                        cat("a plug is above its own temperature limit. Check the airflow.", links[0]->details));
            Fault& fault = out_.faults.back();
            for (size_t index = 1; index < links.size(); ++index) {
                fault.finding.message += cat(" The same plug serves ", out_.link_at(links[index]->end->port), ".");
                fault.places.push_back(out_.cable_at(links[index]->end->port));
            }
        }
    }

    Assessment& out_;
    PhysicalLayer& layer_;
    std::optional<double> max_ber_;
    const EarlierCounts* since_;
    PortSet judged_;
    size_t unjudged_ = 0;
    std::map<uint32_t, std::vector<HotPlug>> hot_;  // by node
};

}  // namespace

void check_cables(Assessment& assessment, PhysicalLayer& layer, std::optional<double> max_ber,
                  const EarlierCounts* since) {
    CableCheck(assessment, layer, max_ber, since).run();
}

std::vector<const CableEnd*> worst_ends(const Assessment& assessment, const std::vector<CableEnd>& ends, size_t most) {
    std::map<PortRef, size_t> first_faults;
    for (size_t index = 0; index < assessment.faults.size(); ++index) {
        // Not a finding about a whole class of links, whose ends would take all the room.
        if (assessment.faults[index].places.size() > 2) continue;
        for (const PortRef port : assessment.ports_of(assessment.faults[index])) first_faults.emplace(port, index);
    }
    std::vector<std::pair<std::array<double, 3>, const CableEnd*>> ranked;
    for (const CableEnd& end : ends) {
        const auto fault = first_faults.find(end.port);
        const size_t rank = fault == first_faults.end() ? assessment.faults.size() : fault->second;
        const double share = end.judged_ber.value_or(0) / std::max(end.ber_limit.value_or(0), 1e-30);
        ranked.push_back({{static_cast<double>(rank), -share, -end.raw_ber.value_or(0)}, &end});
    }
    std::ranges::sort(ranked);
    std::vector<const CableEnd*> worst;
    for (size_t index = 0; index < std::min(most, ranked.size()); ++index) worst.push_back(ranked[index].second);
    return worst;
}

}  // namespace ibkit::fabric
