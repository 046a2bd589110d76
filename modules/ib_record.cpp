#include "options/ib_record.h"

#include "ansible/task.h"
#include "results/record.h"

namespace ibkit {

void run_module(Task& task) {
    const IbRecordOptions options(task.options);
    const Files& files = task.host.files;
    const std::string path = cat(task.host.state_folder, "/records/", options.scope, ".json");
    const bool writes = options.replace || !task.options.raw("records").empty();
    if (writes) task.lock("records");
    const auto old = files.read(path);
    auto records = read_record_list(task.options.raw("records"));
    auto stored = parse_records(old, path);  // also so that a later release's file is never replaced
    if (!options.replace) records = merge_records(std::move(stored), std::move(records), options.run);
    if (writes && !task.check_mode && old != render_records(records)) files.replace(path, render_records(records));
    if (options.fabric_only) std::erase_if(records, [](const Record& one) { return !one.host.empty(); });
    if (options.read) task.result["records"] = as_json(records);
}

}  // namespace ibkit
