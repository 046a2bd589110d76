#include "report/pairs.h"

namespace ibkit::report {

void add_lack_of_measurements(Report& report) {
    report.findings.push_back(
        {{"not_measured", Severity::error,
          "Nothing was measured. That takes the stage verify, on two hosts with an active port each."},
         Area::performance});
}

void take_judged_pairs(Report& report, const Record& record) {
    const RecordData& data = record.data;
    report.pairs = data.pairs;
    // A pair's floor is that of its slower end, so a port's own is the highest that it met.
    std::map<HostPort, std::optional<double>> floors;
    for (const MeasuredPair& pair : report.pairs) {
        for (const HostPort* end : {&pair.server, &pair.client}) floors[*end] = std::max(floors[*end], pair.floor_gbps);
    }
    for (const MeasuredPort& port : data.ports) report.ports.push_back({port, floors[port.port]});
    report.limits = data.limits;
    if (report.pairs.empty() && data.findings.empty() && record.ok()) add_lack_of_measurements(report);
}

}  // namespace ibkit::report
