#include "report/todo.h"

#include "report/wording.h"

namespace ibkit::report {
namespace {
constexpr size_t kFewestAlike = 3;  // fewer are clearer one by one

Strings likeness_of(const Fault& fault) { return {"alike", name_of(fault.severity), fault.check, fault.pattern}; }

// Empty for a finding that has no one place.
Strings site_of(const Fault& fault) {
    const auto places = fault.places();
    if (places.size() == 1 && places[0].size() == 2) return {"cable", std::ranges::min(places[0]).text()};
    const HostPort& at = fault.location;
    return at.device.empty() ? Strings() : Strings{"adapter", at.host, at.device};
}

std::string line_for_all(const Report& report, const Todo& job) {
    Strings subjects;
    for (const size_t index : job.findings) subjects.push_back(report.findings[index].subject);
    const std::string& pattern = report.findings[job.findings[0]].pattern;
    return cat(fold_names(subjects), pattern.starts_with(':') ? "" : ": each", pattern);
}

}  // namespace

std::vector<Todo> todo_list(const Report& report) {
    std::map<Strings, size_t> alike;
    for (const Fault& fault : report.findings) {
        if (!fault.pattern.empty()) ++alike[likeness_of(fault)];
    }
    const auto is_common = [&](const Fault& fault) {
        return !fault.pattern.empty() && alike.at(likeness_of(fault)) >= kFewestAlike;
    };

    std::vector<Todo> list;
    std::map<Strings, size_t> positions;
    for (size_t index = 0; index < report.findings.size(); ++index) {
        const Fault& fault = report.findings[index];
        const Strings key = is_common(fault) ? likeness_of(fault) : site_of(fault);
        const size_t position = key.empty() ? list.size() : positions.emplace(key, list.size()).first->second;
        if (position == list.size()) list.push_back({fault.severity, fault.area, fault.check, {}, {}});
        list[position].findings.push_back(index);
        if (!is_common(fault)) list[position].lines.push_back(fault.message);
    }
    for (Todo& job : list) {
        if (job.lines.empty()) job.lines = {line_for_all(report, job)};
    }
    return list;
}

}  // namespace ibkit::report
