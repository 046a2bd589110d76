#pragma once

#include "report/report.h"

// The versions in a run's records, and the findings about those that are not at their target.
namespace ibkit::report {

// Empty if that stage has no record.
const RecordData& data_of_stage(const Stages& stages, const std::string& stage);

// From the host's `versions`, its `cards`, and the adapters that it was last seen with.
void add_host_versions(Report& report, const std::string& host, const Stages& stages);
void add_fabric_versions(Report& report, const Record& record);

void mark_odd_versions(std::vector<DeviceVersion>& versions);

}  // namespace ibkit::report
