#pragma once

#include "ansible/task.h"
#include "report/report.h"

// What ib_report does with a report once it is built.
namespace ibkit::report {

// Where it is, given the snapshot of the first fabric.
std::string snapshot_of_fabric(const std::string& first, int number);

// Adds the map, and the findings beyond the record's. A snapshot that cannot be used is listed as skipped.
void add_fabric_map(const Host& host, Report& report, const std::string& snapshot,
                    const std::optional<std::string>& node_name_map);

// Sets the task's result. Writes the report's files to `folder`, or in check mode only the plan, to the cache.
void publish(Task& task, const Report& report, const std::string& folder, std::string_view page_template);

}  // namespace ibkit::report
