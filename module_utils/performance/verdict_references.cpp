// Where hosts are measured against references, the verdict is on those hosts alone.
#include "performance/verdict.h"

namespace ibkit::performance {
namespace {

// The references' ports that it may be paired with.
Ports references_for(const Testbed& bed, size_t port) {
    Ports found = bed.references;
    std::erase_if(found, [&](size_t other) { return !bed.may_pair(port, other); });
    return found;
}

std::string why_unproven(const Verdict& verdict, size_t port) {
    const Testbed& bed = verdict.bed;
    const Ports partners = references_for(bed, port);
    if (partners.empty())
        return "no reference has an active port on its fabric and rail. Check its cable, or name a reference that has.";
    if (std::ranges::all_of(partners, [&](size_t other) { return bed.ports[other].ceiling < bed.ports[port].ceiling; }))
        return cat("no reference carries its ", fixed(bed.ports[port].ceiling, 0), " Gb/s. Name one that is as fast.");
    return "no sound reference was left. Name another.";
}

bool is_error_at(const Blame& blame, const perftest::Endpoint& port) {
    const Location& place = blame.location;
    return blame.severity == Severity::error && place.host == port.host &&
           (place.device.empty() || (place.device == port.device && place.port == port.port));
}

// A slow test has two ends, and only a third host can clear one of them.
bool has_one_reference(const Testbed& bed, size_t port) {
    const Ports partners = references_for(bed, port);
    return !partners.empty() && bed.ports[partners.front()].host == bed.ports[partners.back()].host;
}

class ReferenceJudge {
  public:
    explicit ReferenceJudge(Verdict& verdict) : verdict_(verdict), bed_(verdict.bed) {}

    void judge() {
        Ports doubted;
        for (size_t port = 0; port < bed_.ports.size(); ++port) {
            if (!bed_.ports[port].is_reference && verdict_.is_named(port) && !has_own_error(port))
                doubted.push_back(port);
        }
        // A finding without a host lists its suspects, and these ports are among them.
        const bool is_told = weigh_findings(doubted);
        for (const size_t port : is_told ? Ports() : doubted) {
            add_error(port, verdict_.ports[port] == PortStatus::untested
                                ? " was not measured: " + why_unproven(verdict_, port)
                                : " is not cleared: some of its tests went badly. Run the measurements again.");
        }
        for (size_t port = 0; port < bed_.ports.size(); ++port) {
            const auto& parts = verdict_.analysis.parts;
            if (verdict_.is_named(port) || (parts[sending(port)].proven && parts[receiving(port)].proven)) continue;
            verdict_.ports[port] = PortStatus::untested;
            if (!bed_.ports[port].is_reference) add_error(port, " was not measured: " + why_unproven(verdict_, port));
        }
    }

  private:
    bool has_own_error(size_t port) const {
        return std::ranges::any_of(verdict_.findings,
                                   [&](const Blame& blame) { return is_error_at(blame, bed_.ports[port].endpoint); });
    }

    void add_error(size_t port, const std::string& rest) {
        verdict_.add_at(port, PortStatus::untested, {"not_measured", Severity::error, verdict_.name(port) + rest},
                        "unknown");
    }

    // Gives whether an error without a host is left.
    bool weigh_findings(const Ports& doubted) {
        const bool lacks_third =
            std::ranges::any_of(doubted, [&](size_t port) { return has_one_reference(bed_, port); });
        bool is_left = false;
        for (Blame& blame : verdict_.findings) {
            const std::string& host = blame.location.host;
            if (has_item(bed_.reference_hosts, host)) {
                blame.message.insert(0, "Of a reference: ");
                blame.severity = Severity::warning;
                blame.is_known = false;  // no other stage checks a reference
            } else if (host.empty() && doubted.empty()) {
                blame.severity = Severity::warning;
            } else if (host.empty() && blame.severity == Severity::error) {
                is_left = true;
                if (lacks_third) blame.message += " One reference cannot tell which end is at fault: name a second.";
            }
        }
        return is_left;
    }

    Verdict& verdict_;
    const Testbed& bed_;
};

}  // namespace

void judge_by_references(Verdict& verdict) { ReferenceJudge(verdict).judge(); }

}  // namespace ibkit::performance
