#include "report/todo.h"

#include "report/causes.h"
#include "report/wording.h"

namespace ibkit::report {
namespace {
constexpr size_t kFewestAlike = 3;  // fewer are clearer one by one

Strings likeness_of(const Fault& fault) { return {"alike", name_of(fault.severity), fault.check, fault.pattern}; }

// Empty for a finding that has no one place.
Strings site_of(const Report& report, const Fault& fault) {
    const auto places = fault.places();
    if (places.size() == 1 && places[0].size() == 2 && (report.scans.size() < 2 || fault.fabric > 0))
        return {"cable", report.label_of(fault.fabric), std::ranges::min(places[0]).text()};
    const HostPort& at = fault.location;
    return at.device.empty() ? Strings() : Strings{"adapter", at.host, at.device};
}

std::string line_for_all(const Report& report, const Todo& job, size_t most) {
    Strings subjects;
    for (const size_t index : job.findings) subjects.push_back(report.findings[index].subject);
    const std::string& pattern = report.findings[job.findings[0]].pattern;
    return cat(fold_names(subjects, most), pattern.starts_with(':') ? "" : ": each", pattern);
}

// The scan's findings have the plan's words in their message. A host does not know them.
void add_whereabouts(const Report& report, Todo& job) {
    const auto is_of_scan = [&](size_t index) { return report.findings[index].area == Area::fabric; };
    const auto places = report.findings[job.findings[0]].places();
    if (places.size() != 1 || places[0].size() != 2 || std::ranges::any_of(job.findings, is_of_scan)) return;
    const std::string said = join(job.lines);
    bool tells_more = false;
    std::string cable_id;
    for (const FabricEnd& end : places[0]) {
        for (const auto& word : {end.label, end.rack, end.cable_id}) tells_more |= !contains(said, word);
        if (!end.cable_id.empty()) cable_id = ", cable " + end.cable_id;
    }
    if (!tells_more) return;
    job.lines.push_back(cat("Its cable: ", in_technicians_words(places[0][0]), " <-> ",
                            in_technicians_words(places[0][1]), cable_id, "."));
}

void add_effects(const Report& report, Todo& job, const std::vector<size_t>& effects) {
    std::vector<size_t> untold;
    for (const size_t index : effects) {
        job.findings.push_back(index);
        // One of the job's own check is a further part of the same mistake.
        if (effects.size() < kFewestAlike || report.findings[index].check == job.check) {
            job.lines.push_back(report.findings[index].message);
        } else {
            untold.push_back(index);
        }
    }
    if (untold.empty()) return;
    job.lines.push_back(cat(counted(untold.size(), "more finding"), untold.size() == 1 ? " follows" : " follow",
                            " from that, such as: ", report.findings[untold[0]].message));
}

}  // namespace

std::vector<Todo> todo_list(const Report& report, size_t most_ranges) {
    const std::map<size_t, size_t> causes = find_causes(report);
    std::map<Strings, size_t> alike;
    for (size_t index = 0; index < report.findings.size(); ++index) {
        const Fault& fault = report.findings[index];
        if (!fault.pattern.empty() && !causes.contains(index)) ++alike[likeness_of(fault)];
    }
    const auto is_common = [&](const Fault& fault) {
        return !fault.pattern.empty() && alike.at(likeness_of(fault)) >= kFewestAlike;
    };

    std::vector<Todo> list;
    std::map<Strings, size_t> positions;
    std::map<size_t, size_t> jobs;  // by finding
    for (size_t index = 0; index < report.findings.size(); ++index) {
        if (causes.contains(index)) continue;
        const Fault& fault = report.findings[index];
        const Strings key = is_common(fault) ? likeness_of(fault) : site_of(report, fault);
        const size_t position = key.empty() ? list.size() : positions.emplace(key, list.size()).first->second;
        if (position == list.size()) list.push_back({fault.severity, fault.area, fault.check, {}, {}});
        list[position].findings.push_back(index);
        jobs[index] = position;
        if (!is_common(fault)) list[position].lines.push_back(fault.message);
    }
    for (Todo& job : list) {
        if (job.lines.empty()) {
            job.lines = {line_for_all(report, job, most_ranges)};
        } else {
            add_whereabouts(report, job);
        }
    }
    std::map<size_t, std::vector<size_t>> effects;  // by job
    for (const auto& [effect, cause] : causes) effects[jobs.at(cause)].push_back(effect);
    for (const auto& [position, findings] : effects) add_effects(report, list[position], findings);
    return list;
}

}  // namespace ibkit::report
