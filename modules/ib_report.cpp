#include "options/ib_report.h"

#include <malloc.h>

#include "ansible/redaction.h"
#include "exports/report_folder.h"
#include "report/from_records.h"
#include "report/own_faults.h"
#include "report/page.h"
#include "report/report_task.h"
#include "system/error.h"

namespace ibkit {

void run_module(Task& task) {
    IbReportOptions options(task.options);
    task.forget_options();
    if (!options.dest.starts_with('/'))
        throw Error("dest is '", options.dest, "', but must be the absolute path of a folder.");

    std::vector<Record> records;
    for (Json& record : options.records) {
        redact_all(record);
        records.push_back(read_record(std::exchange(record, nullptr)));
    }
    const report::Flow flow = from_name<report::Flow>(options.flow).value_or(report::Flow::bringup);
    records = merge_records({}, std::move(records));
    report::Report report =
        report::build_report(records, options.hosts, {options.fabric, task.check_mode, flow, options.required_stages});
    report.cluster = options.cluster_name.value_or("");
    report.run = options.run.value_or(report.run);
    if (options.snapshot && !task.check_mode)
        add_fabric_map(task.host, report, *options.snapshot, options.node_name_map);
    keep_own_faults(report, records);
    const std::vector<Claims> claims = claims_of(records);
    records = std::vector<Record>();
    // The allocator would keep what the small parts of JSON took, on top of the large texts that come next.
    ::malloc_trim(0);
    publish(task, report, options.dest, report::kPageTemplate);
    if (!options.exports || task.check_mode) return;
    report.forget_map_and_readings();  // the exports read the snapshots themselves, and need the room
    ::malloc_trim(0);
    try {
        exports::write_exports(task, report, options, *options.exports, claims);
    } catch (const Error& error) {
        task.warn(cat("Not all exports were written. ", error.what()));  // which is not worth losing the verdict for
    }
}

}  // namespace ibkit
