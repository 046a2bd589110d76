#include "report/soak.h"

#include <cmath>

namespace ibkit::report {
namespace {

// What one bad cable may show, depending on the time that a scan judges.
const Strings kSignsOfBadCable{"link_flapping", "counter_growth", "counter_saturated",
                               "counter_total", "cable_errors",   "link_marginal"};

// With two digits, rounded the way that claims less.
std::string in_powers_of_ten(double number, bool is_upper_bound) {
    int exponent = static_cast<int>(std::floor(std::log10(number)));
    const double tenths = number / std::pow(10.0, exponent - 1);
    double digits = is_upper_bound ? std::ceil(tenths - 1e-9) : std::floor(tenths + 1e-9);
    if (digits >= 100) {
        digits /= 10;
        ++exponent;
    }
    return cat(fixed(digits / 10, 1), "e", exponent);
}

// Rounded down, so that only all cables are 100%.
std::string share_in_words(size_t part, size_t all) {
    const size_t tenths = all == 0 ? 0 : 1000 * part / all;
    return cat(tenths / 10, tenths % 10 == 0 ? "" : cat(".", tenths % 10), "%");
}

// A list of ends may be cut short, but its first cable and its length are always known.
std::tuple<int, FabricEnd, size_t> site_of_soak_fault(const Fault& fault) {
    const auto& ends = fault.location.ends;
    return {fault.fabric, ends.empty() ? FabricEnd() : std::min(ends[0], ends[ends.size() > 1 ? 1 : 0]),
            std::max(fault.end_count, ends.size())};
}

bool are_of_one_cause(const Fault& one, const Fault& other) {
    return one.check == other.check ||
           (has_item(kSignsOfBadCable, one.check) && has_item(kSignsOfBadCable, other.check));
}

}  // namespace

Strings describe_soak(const SoakFigures& soak) {
    Strings lines{cat("Soak: ", to_text(compact_number(std::round(10 * soak.minutes) / 10)), " min. Loaded ",
                      soak.loaded_cables, " of ", counted(soak.cables, "cable"), " (",
                      share_in_words(soak.loaded_cables, soak.cables), "). ",
                      soak.unknown_cables > 0
                          ? cat("Of the ", soak.unknown_cables, " between switches, it is not known which were loaded.")
                          : cat("Routes between its hosts use ", soak.routed_cables, "."))};
    if (soak.least_bits <= 0) {
        lines.emplace_back("The soak rules out no bit error rate, since no loaded cable's counters were read.");
        return lines;
    }
    lines.push_back(cat("On a loaded cable that counted no error, the soak rules out a bit error rate above ",
                        in_powers_of_ten(soak.bit_error_rate(), true), " (95% confidence). The least loaded, ",
                        soak.least_loaded, ", carried ", in_powers_of_ten(soak.least_bits, false),
                        " bits of data in one direction."));
    return lines;
}

void take_soak_scans(Report& report, const Record& soak) {
    std::set<std::string> said;
    for (const Skipped& skipped : report.skipped) said.insert(skipped.text);
    for (const FabricScan& scan : soak.scans) {
        const RecordData& data = scan.data;
        const std::string label = report.label_of(scan.fabric);
        Findings findings = data.findings;
        if (data.finding_count > findings.size()) {
            findings.push_back({"more_findings", Severity::warning,
                                cat("This list is not whole. The soak has ", data.finding_count - findings.size(),
                                    " more findings: see ", (subfolder_of_fabric(scan.fabric) + "/").substr(1),
                                    "performance/after-soak.json.")});
        }
        // Not of the area fabric, whose findings the last scan's snapshot replaces.
        for (Finding& finding : findings) {
            report.add_of_scan({std::move(finding)}, scan.fabric);
            report.findings.back().stage = soak.stage;
            report.findings.back().area = Area::performance;
        }
        for (const AcknowledgedFinding& finding : data.acknowledged) {
            report.add_acknowledged({static_cast<const Finding&>(finding)}, finding.reason, scan.fabric);
            report.acknowledged.back().stage = soak.stage;
            report.acknowledged.back().area = Area::performance;
        }
        for (const NotChecked& item : data.not_checked) {
            if (!said.contains(label + item.reason))
                report.skipped.push_back({cat(label, "Under the soak: ", item.reason)});
        }
    }
}

void merge_repeats_of_soak(Report& report) {
    std::multimap<std::tuple<int, FabricEnd, size_t>, Fault*> of_soak;
    for (Fault& fault : report.findings) {
        if (fault.area == Area::performance && check_named(fault.check).is(Check::of_scan))
            of_soak.emplace(site_of_soak_fault(fault), &fault);
    }
    std::set<const Fault*> repeats;
    std::vector<Fault*> standing_in;
    for (const Fault& later : report.findings) {
        const auto [first, last] = of_soak.equal_range(site_of_soak_fault(later));
        for (auto entry = first; later.area == Area::fabric && entry != last; ++entry) {
            Fault& own = *entry->second;
            if (!are_of_one_cause(own, later)) continue;
            const bool tells_more = own.severity <= later.severity && !own.is_cut();
            if (tells_more) standing_in.push_back(&own);
            if (tells_more || later.severity <= own.severity) repeats.insert(tells_more ? &later : &own);
        }
    }
    for (Fault* fault : standing_in) fault->area = Area::fabric;
    std::vector<Fault> kept;
    for (Fault& fault : report.findings) {
        if (!repeats.contains(&fault)) kept.push_back(std::move(fault));
    }
    report.findings = std::move(kept);
    report.sort_findings();
}

}  // namespace ibkit::report
