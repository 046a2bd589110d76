#include "ansible/redaction.h"
#include "ansible/results.h"
#include "ansible/task.h"
#include "fabric/formats/topology_file.h"
#include "report/as_json.h"
#include "report/comparison.h"
#include "report/from_records.h"
#include "report/from_snapshot.h"
#include "report/junit.h"
#include "report/page.h"
#include "report/plan_table.h"
#include "report/summary.h"
#include "report/wording.h"
#include "report/work_sheet.h"
#include "results/record.h"
#include "system/error.h"

namespace ibkit {
namespace {
using namespace report;

Settings read_settings(const Task& task) {
    const Options& options = task.options;
    return {options.flag("fabric"), task.check_mode, options.text("flow") == "health" ? Flow::health : Flow::bringup,
            options.texts("required_stages")};
}

// Check mode may write only to the cache. The report's folder tells one cluster's plan from another's.
Strings show_plan(Task& task, const Report& report, const std::string& folder) {
    auto rows = open_versions(report);
    Strings text = render_plan(report);
    for (auto& row : rows) row.cuts.resize(std::min(row.cuts.size(), kMostReturnedItems / 2));
    for (auto& line : text) line = one_safe_line(line);
    task.result["plan"] = returned_list(rows);
    if (rows.empty()) return text;
    const std::string path =
        cat(task.host.cache_folder, "/plans/", hex(std::hash<std::string>()(folder) & 0xffffffff, 8), "/plan.csv");
    try {
        task.host.files.replace(path, render_plan_csv(report));
        task.result["plan_file"] = path;
        text.push_back("Plan: " + path);
    } catch (const Error& error) {
        task.warn(cat("The whole plan could not be saved. ", error.what()));
    }
    return text;
}

// Neither the map nor the comparison is worth losing the verdict for.
void add_fabric_map(Task& task, Report& report) {
    const auto snapshot = task.options.optional_text("snapshot");
    if (!snapshot || !report.scan) return;
    try {
        const auto names = task.options.optional_text("node_name_map");
        add_snapshot(report, fabric::read_saved_text(task.host, "snapshot", *snapshot), *snapshot,
                     names ? fabric::parse_name_map(fabric::read_saved_text(task.host, "node_name_map", *names), *names)
                           : fabric::NameMap());
    } catch (const Error& error) {
        report.skipped.push_back(cat("The map of the fabric: ", error.what()));
    }
}

Json compare_with_stored(Task& task, const Json& report, const std::string& path) {
    try {
        const auto stored = task.host.files.read(path);
        return stored ? compare_reports(parse_json(*stored, path), report, path) : Json();
    } catch (const Error& error) {
        task.warn(cat("The report is not compared with the previous one. ", error.what()));
        return nullptr;
    }
}

void write_report(Task& task, const Report& report, const std::string& folder, Strings& summary) {
    Json json = as_json(report);
    json["previous"] = compare_with_stored(task, json, folder + "/report.json");
    if (const Json& previous = json["previous"]; !previous.is_null()) {
        summary.insert(summary.end() - 1, cat("Differences from the previous run: ", previous["differences"].size()));
    }
    const auto write = [&](const char* name, const std::string& text) {
        task.host.files.replace(cat(folder, "/", name), text);
        task.result["written"].push_back(cat(folder, "/", name));
    };
    write("report.html", render_page(kPageTemplate, json, summary));
    write("report.xml", render_junit(report));
    write("report.csv", render_work_sheet(report));
    write("report.json", render_json(json));  // last, so that a run that is killed is repeated against the same one
    summary.push_back(cat("Report: ", folder, "/report.html"));
}

}  // namespace

void run_module(Task& task) {
    const Options& options = task.options;
    const std::string folder = options.text("dest");
    if (!folder.starts_with('/')) throw Error("dest is '", folder, "', but must be the absolute path of a folder.");

    Json records = options.raw("records");
    redact_all(records);
    Report report =
        build_report(merge_records({}, read_record_list(records)), options.texts("hosts"), read_settings(task));
    report.run = options.optional_text("run").value_or(report.run);
    if (!task.check_mode) add_fabric_map(task, report);

    Strings summary = task.check_mode ? show_plan(task, report, folder) : Strings();
    std::ranges::copy(render_summary(report), std::back_inserter(summary));
    task.result.update({{"verdict", report.verdict()},
                        {"findings", returned_list(report.findings)},
                        {"finding_count", report.findings.size()},
                        {"summary", summary},
                        {"written", Json::array()}});
    if (!task.check_mode) write_report(task, report, folder, summary);
    task.result["summary"] = summary;
}

}  // namespace ibkit
