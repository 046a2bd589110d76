#pragma once

#include "ansible/task.h"
#include "options/ib_report.h"
#include "report/report.h"

namespace ibkit::exports {

// Writes the exports beside the report, and adds them to the result's `written`. A file that this run could fill only
// in part stays as it is. `claims` tell the GUIDs of the hosts that `host_ports` lacks.
void write_exports(Task& task, const report::Report& report, const IbReportOptions& options,
                   const IbReportOptions::Exports& settings, const std::vector<Claims>& claims);

}  // namespace ibkit::exports
