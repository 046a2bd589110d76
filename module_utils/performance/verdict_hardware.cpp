// Ports that meet their own floor, though a link or a slot holds them back. Only the facts show that.
#include <set>

#include "performance/verdict.h"

namespace ibkit::performance {
namespace {
constexpr size_t kRare = 3;  // times fewer

std::string pcie_link(std::optional<int> width, std::optional<double> speed_gts) {
    return cat("x", width.value_or(0), " at ", to_text(compact_number(speed_gts)), " GT/s");
}

// A PCIe link on the port's way that runs below what both its ends can do, as the end that is nearer to the port has
// it. An end that does not tell is taken to be as wide as the other, but older.
std::optional<rdma::PcieLink> find_trained_down(const TestPort& port) {
    std::vector<rdma::PcieLink> ends{port.pcie, port.slot};
    if (!port.bridges.empty()) ends.insert(ends.end(), port.bridges.begin() + 1, port.bridges.end());
    for (size_t index = 0; index + 1 < ends.size(); index += 2) {
        const rdma::PcieLink& near = ends[index];
        const rdma::PcieLink& far = ends[index + 1];
        const bool is_narrow =
            near.width && near.width < near.max_width && (!far.max_width || near.width < far.max_width);
        const bool is_slow =
            near.speed_gts && near.speed_gts < near.max_speed_gts && near.speed_gts < far.max_speed_gts;
        if ((is_narrow || is_slow) && perftest::payload_gbps(near) < port.link_gbps()) return near;
    }
    return std::nullopt;
}

void name_slot(Verdict& verdict, size_t port, const rdma::PcieLink& link) {
    const TestPort& facts = verdict.bed.ports[port];
    const std::string cause = facts.slot_has_error
                                  ? ". The host checks add: " + facts.slot_findings[0]
                                  : cat(": a link on its way runs ", pcie_link(link.width, link.speed_gts),
                                        ", and can do ", pcie_link(link.max_width, link.max_speed_gts),
                                        ". Reseat the card and its riser, and check the BIOS.");
    const std::string message = cat("The PCIe slot of ", verdict.name(port), " holds it to ", fixed(facts.ceiling, 0),
                                    " of its link's ", fixed(facts.link_gbps().value_or(0), 0), " Gb/s", cause);
    verdict.add_at(port, PortStatus::slow, {"slow_slot", Severity::error, message}, "slot").is_known =
        facts.slot_has_error;
}

std::string links_at(double gbps, double fastest) {
    return cat(" at ", fixed(gbps, 0), " Gb/s, where other hosts reach ", fixed(fastest, 0));
}

// Ports that are alike, and slower than like cards of their rail.
struct SlowerClass {
    Ports ports;
    double fastest = 0;
    bool is_known = true;

    void add(size_t port, double best, bool is_named) {
        ports.push_back(port);
        fastest = std::max(fastest, best);
        is_known &= is_named;
    }
};
using SlowerClasses = std::map<double, SlowerClass>;  // by their Gb/s

// It may be by design, so nothing is blamed.
void warn_of(Verdict& verdict, const SlowerClass& slower, const char* check, const std::string& rest) {
    const Finding finding{check, Severity::warning, verdict.names(slower.ports) + rest};
    Blame& added = slower.ports.size() == 1 ? verdict.add_at(slower.ports[0], PortStatus::good, finding, "unknown")
                                            : verdict.add(finding);
    added.is_known = slower.is_known;
}

class HardwareJudge {
  public:
    explicit HardwareJudge(Verdict& verdict) : verdict_(verdict), bed_(verdict.bed) {}

    void judge() {
        for (const Ports& rail : bed_.rails) judge_rail(rail);
        for (const auto& [gbps, slower] : by_link_) {
            warn_of(verdict_, slower, "link_rate",
                    cat(slower.ports.size() == 1 ? " links" : " link", links_at(gbps, slower.fastest),
                        ". Unless that is by design, check the cabling."));
        }
        for (const auto& [gbps, slower] : by_slot_) {
            warn_of(verdict_, slower, "slow_slot",
                    cat(": PCIe carries ", fixed(gbps, 0), " Gb/s, where like cards in other hosts get ",
                        fixed(slower.fastest, 0),
                        ". Unless the hosts differ by design, check the BIOS, and which slot has the card."));
        }
    }

  private:
    void judge_rail(const Ports& rail) {
        std::map<std::string, double> fastest_link;                           // by model
        std::map<std::tuple<std::string, double, bool>, Histogram> ceilings;  // of like cards
        const auto likeness = [](const TestPort& port) {
            return std::tuple(port.model, port.link_gbps().value_or(0), port.gpu.has_value());
        };
        for (const size_t port : rail) {
            const TestPort& facts = bed_.ports[port];
            fastest_link[facts.model] = std::max(fastest_link[facts.model], facts.link_gbps().value_or(0));
            ++ceilings[likeness(facts)][facts.ceiling];
        }
        for (const size_t port : rail) {
            const TestPort& facts = bed_.ports[port];
            if (verdict_.is_named(port) && verdict_.ports[port] != PortStatus::unknown) continue;
            const auto trained_down = find_trained_down(facts);
            if (!facts.rate) {
                verdict_.add_at(port, PortStatus::unknown,
                                {"not_measured", Severity::warning,
                                 verdict_.name(port) + " has no floor to be judged by, since its rate is unknown."},
                                "port");
            } else if (facts.ceiling < facts.link_gbps() && (facts.slot_has_error || trained_down)) {
                if (named_slots_.insert({facts.host, facts.card}).second)
                    name_slot(verdict_, port, trained_down.value_or(facts.pcie));
                verdict_.ports[port] = PortStatus::slow;
            } else if (facts.link_gbps() < fastest_link[facts.model]) {
                judge_link(port, fastest_link[facts.model]);
            } else {
                // A slot at its own maximum is not faulty. But a rare one may have the wrong card, or BIOS setting.
                const Histogram& like = ceilings[likeness(facts)];
                size_t faster = 0;
                for (auto one = like.upper_bound(facts.ceiling); one != like.end(); ++one) faster += one->second;
                if (kRare * like.at(facts.ceiling) <= faster)
                    by_slot_[facts.ceiling].add(port, like.rbegin()->first, !facts.slot_findings.empty());
            }
        }
    }

    // A scan knows what both ends can do, and what the plan says. So a link that it has passed is sound.
    void judge_link(size_t port, double fastest) {
        const TestPort& facts = bed_.ports[port];
        const double gbps = facts.link_gbps().value_or(0);
        const auto scanned = bed_.findings_on(sending(port));
        const bool is_doubted = std::ranges::count(scanned, "link_degraded", &fabric::SavedFinding::check) > 0;
        if (std::ranges::any_of(scanned, is_degraded_link)) {
            Blame& added = verdict_.add_at(
                port, PortStatus::slow,
                {"link_rate", Severity::error,
                 cat(verdict_.name(port), " links", links_at(gbps, fastest), ". Reseat or replace its cable.")},
                "cable");
            added.location.ends = bed_.ends_of(sending(port));
            added.is_known = true;
        } else if (is_doubted || !facts.network || !bed_.networks[*facts.network]->was_judged) {
            by_link_[gbps].add(port, fastest, facts.rate_is_named || is_doubted);
        }
    }

    Verdict& verdict_;
    const Testbed& bed_;
    std::set<std::pair<size_t, std::string>> named_slots_;
    SlowerClasses by_link_, by_slot_;
};

}  // namespace

void name_hardware_limits(Verdict& verdict) { HardwareJudge(verdict).judge(); }

}  // namespace ibkit::performance
