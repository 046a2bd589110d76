#include "ansible/task.h"
#include "results/record.h"

namespace ibkit {

void run_module(Task& task) {
    const Files& files = task.host.files;
    const std::string path = cat(task.host.state_folder, "/records/", task.options.text("scope"), ".json");
    task.lock("records");
    const auto old = files.read(path);
    auto records = merge_records(parse_records(old, path), read_record_list(task.options.raw("records")),
                                 task.options.text("run"));
    const std::string text = render_records(records);
    if (!task.check_mode && !task.options.raw("records").empty() && old != text) files.replace(path, text);
    if (!task.options.flag("read")) return;
    if (task.options.flag("fabric_only")) std::erase_if(records, [](const Record& one) { return !one.host.empty(); });
    task.result["records"] = as_json(records);
    if (task.options.text("scope") != "canaries") return;
    for (Json& note : task.result["records"]) note["data"] = note["data"].value("awaited_canaries", Json::object());
}

}  // namespace ibkit
