#include "report/own_faults.h"

namespace ibkit::report {

void keep_own_faults(Report& report, const std::vector<Record>& records) {
    const auto record = std::ranges::find(records, "own_faults", &Record::stage);
    if (report.flow != Flow::return_to_service || record == records.end()) return;
    std::map<std::string, Severity> own;
    for (const Finding& finding : record->data.findings) own.emplace(finding.message, finding.severity);
    for (Fault& fault : std::exchange(report.findings, {})) {
        if (fault.area == Area::fabric && check_named(fault.check).is(Check::of_scan)) {
            Finding bare = static_cast<const Finding&>(fault);
            bare.message.erase(0, report.label_of(fault.fabric).size());
            if (!own.contains(bare.message)) {
                report.add_acknowledged({std::move(bare), std::string(kElsewhere)}, fault.fabric);
                continue;
            }
            fault.severity = own.at(bare.message);
        }
        report.findings.push_back(std::move(fault));
    }
    report.sort_findings();
}

}  // namespace ibkit::report
