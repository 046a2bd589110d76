#include "report/summary.h"

#include "report/not_checked.h"
#include "report/own_faults.h"
#include "report/soak.h"
#include "report/todo.h"
#include "report/wording.h"

namespace ibkit::report {
namespace {
constexpr size_t kMostSummaryRows = 10, kMostRanges = 6;

// "The hosts" gives "the hosts", but "PCIe" and "ClusterKit" stay.
std::string within_a_sentence(const std::string& text) {
    const std::string first_word = text.substr(0, text.find(' '));
    const bool is_a_name = first_word.find_first_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789", 1) != std::string::npos;
    return is_a_name ? text : lower(first_word) + text.substr(first_word.size());
}

void add_verdict_lines(Strings& summary, const Report& report) {
    summary.push_back(cat("Verdict: ", report.verdict(), " (hosts: ", report.hosts.size(),
                          ", pairs: ", report.pairs.size(), ", findings: ", report.findings.size(), ")"));
    for (const ScanSummary& scan : report.scans) {
        summary.push_back(cat("Fabric", report.scans.size() > 1 ? cat(" ", scan.fabric, ", from ", scan.from) : "",
                              ": switches: ", scan.switches, ", adapters: ", scan.adapters, ", links: ", scan.links,
                              ", master subnet manager: ", scan.master.empty() ? "none" : scan.master));
        if (const auto details = report.details.find(scan.fabric);
            details != report.details.end() && details->second.routes)
            summary.push_back(cat("Routes: ", in_brief(*details->second.routes)));
    }
    for (const auto& sentence : report.flow == Flow::bringup ? report.read_as : Strings()) {
        if (sentence.starts_with("expected: "))
            summary.push_back(replaced(sentence, "expected: ", "The cabling plan: "));
    }
    for (auto& line : report.soak ? describe_soak(*report.soak) : Strings()) summary.push_back(std::move(line));
    if (report.partial) {
        summary.push_back(cat("Partial run: the verdict is not on the whole cluster. Its hosts: ",
                              report.hosts.empty() ? "none" : fold_names(report.hosts), "."));
    }
    if (report.nothing_would_change) summary.emplace_back("Nothing would change.");
}

void add_todo_lines(Strings& summary, const Report& report) {
    const std::vector<Todo> todo = todo_list(report, kMostRanges);
    size_t left = report.findings.size();
    std::set<std::string_view> shown;
    for (size_t index = 0; index < todo.size(); ++index) {
        // However many findings come before it, the first of each check is shown.
        if (!shown.insert(todo[index].check).second && index >= kMostSummaryRows) continue;
        for (const auto& line : todo[index].lines) summary.push_back(cat(name_of(todo[index].severity), ": ", line));
        left -= todo[index].findings.size();
    }
    if (left > 0) summary.push_back(cat("... and ", counted(left, "more finding")));
}

void add_acknowledged_lines(Strings& summary, const Report& report) {
    constexpr size_t kMostElsewhere = 3;
    size_t elsewhere = 0;
    for (const AcknowledgedFault& finding : report.acknowledged) {
        if (finding.reason == kElsewhere && ++elsewhere <= kMostElsewhere)
            summary.push_back("Elsewhere on the fabric: " + finding.message);
    }
    if (elsewhere > kMostElsewhere)
        summary.push_back(cat("... and ", counted(elsewhere - kMostElsewhere, "more finding"), " elsewhere"));
    size_t acknowledged = report.acknowledged.size() - elsewhere;
    for (const auto& entry : report.unlisted_acknowledged) acknowledged += entry.second;
    if (acknowledged > 0) summary.push_back(cat("Acknowledged findings: ", acknowledged));
}

void add_not_checked_lines(Strings& summary, const Report& report) {
    Strings lines;
    if (!report.skipped_stages.empty()) lines.push_back(left_out_by_tags(report.skipped_stages));
    for (const Skipped& skipped : report.skipped) {
        if (skipped.in_summary) lines.push_back(skipped.text);
    }
    for (size_t index = 0; index < std::min(kMostSummaryRows, lines.size()); ++index)
        summary.push_back("Not checked: " + within_a_sentence(lines[index]));
    if (lines.size() > kMostSummaryRows)
        summary.push_back(cat("... and ", lines.size() - kMostSummaryRows, " more that were not checked"));
}

}  // namespace

Strings render_summary(const Report& report) {
    constexpr size_t kMostDrainedRanges = 100;
    Strings summary;
    add_verdict_lines(summary, report);
    add_todo_lines(summary, report);
    add_acknowledged_lines(summary, report);
    if (!report.left_drained.empty() && report.flow == Flow::return_to_service) {
        summary.push_back(cat("Left drained: ", fold_names(report.left_drained, kMostDrainedRanges), "."));
    } else if (!report.left_drained.empty()) {
        summary.push_back(cat("Left drained by the bring-up: ", fold_names(report.left_drained, kMostDrainedRanges),
                              ". Mend what failed and run the bring-up again, or resume them by hand."));
    }
    add_not_checked_lines(summary, report);
    for (auto& line : summary) line = one_safe_line(line);
    return summary;
}

}  // namespace ibkit::report
