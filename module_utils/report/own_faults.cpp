#include "report/own_faults.h"

namespace ibkit::report {

void keep_own_faults(Report& report, const std::vector<Record>& records) {
    const auto record = std::ranges::find(records, "own_faults", &Record::stage);
    if (report.flow != Flow::return_to_service || record == records.end()) return;
    std::map<std::string, Severity> own;
    for (const Finding& finding : record->data.findings) own.emplace(finding.message, finding.severity);
    for (Fault& fault : std::exchange(report.findings, {})) {
        if (fault.area == Area::fabric && check_named(fault.check).is(Check::of_scan)) {
            const auto known = own.find(fault.message.substr(report.label_of(fault.fabric).size()));
            if (known == own.end()) {
                report.acknowledged.push_back({std::move(fault), std::string(kElsewhere)});
                continue;
            }
            fault.severity = known->second;
        }
        report.findings.push_back(std::move(fault));
    }
    report.sort_findings();
}

}  // namespace ibkit::report
