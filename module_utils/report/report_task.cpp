#include "report/report_task.h"

#include "ansible/results.h"
#include "fabric/formats/name_map.h"
#include "fabric/formats/topology_file.h"
#include "report/as_json.h"
#include "report/cable_readings.h"
#include "report/causes.h"
#include "report/comparison.h"
#include "report/from_snapshot.h"
#include "report/junit.h"
#include "report/page.h"
#include "report/plan_table.h"
#include "report/soak.h"
#include "report/summary.h"
#include "report/wording.h"
#include "report/work_sheet.h"
#include "system/error.h"

namespace ibkit::report {
namespace {

// Check mode may write only to the cache. The report's folder tells one cluster's plan from another's.
void write_plan(Task& task, const Report& report, const std::string& folder, Strings& summary) {
    Strings table = render_plan(report);
    for (auto& line : table) line = one_safe_line(line);
    summary.insert(summary.begin(), table.begin(), table.end());

    auto rows = open_versions(report);
    Json& plan = task.result["plan"] = Json::array();
    rows.resize(std::min(rows.size(), kMostReturnedItems));
    for (DeviceVersion& row : rows) {
        row.cuts.resize(std::min(row.cuts.size(), kMostReturnedItems / 2));
        plan.emplace_back(as_json(row))["takes"] = takes_in_words(row);
    }
    if (rows.empty() && other_reboots(report).empty()) return;
    const std::string path =
        cat(task.host.cache_folder, "/plans/", hex(std::hash<std::string>()(folder) & 0xffffffff, 8), "/plan.csv");
    try {
        task.host.files.replace(path, render_plan_csv(report));
        task.result["plan_file"] = path;
        summary.push_back("Plan: " + path);
    } catch (const Error& error) {
        task.warn(cat("The whole plan could not be saved. ", error.what()));
    }
}

// The comparison is not worth losing the verdict for.
Compared compare_with_stored(Task& task, const std::string& report, const std::string& path) {
    try {
        if (auto stored = task.host.files.read(path)) return compare_reports(std::move(*stored), report, path);
    } catch (const Error& error) {
        task.warn(cat("The report is not compared with the previous one. ", error.what()));
    }
    return {};
}

void write_report(Task& task, const Report& report, const std::string& folder, std::string_view page_template,
                  Strings& summary) {
    std::string json = render_json(report);
    const auto [previous, baseline] = compare_with_stored(task, json, folder + "/report.json");
    add_key(json, "previous", previous);
    if (!previous.is_null() && !previous["differences"].empty())
        summary.push_back(cat("Differences from the previous run: ", previous["differences"].size()));
    const auto write = [&](const std::string& name, const std::string& text) {
        task.host.files.replace(cat(folder, "/", name), text);
        task.result["written"].push_back(cat(folder, "/", name));
    };
    write("report.html", render_page(page_template, json, summary));
    write("report.xml", render_junit(report));
    write("report.csv", render_work_sheet(report));
    for (const ScanSummary& scan : report.scans) {
        const auto details = report.details.find(scan.fabric);
        if (details != report.details.end() && !details->second.inventory.empty())
            write(inventory_file(scan.fabric), details->second.inventory);
    }
    if (!baseline.empty()) add_key(json, "baseline", baseline);
    write("report.json", json);  // last, so that a run that is killed is repeated against the same one
    summary.push_back(cat("Report: ", folder, "/report.html"));
}

}  // namespace

std::string snapshot_of_fabric(const std::string& first, int number) {
    if (number == 1) return first;
    return cat(first.substr(0, first.rfind('/') + 1), subfolder_of_fabric(number).substr(1), "/fabric.json");
}

void add_fabric_map(const Host& host, Report& report, const std::string& snapshot,
                    const std::optional<std::string>& node_name_map) {
    for (const ScanSummary& scan : report.scans) {
        const std::string path = snapshot_of_fabric(snapshot, scan.fabric);
        try {
            const auto& map = node_name_map;
            add_snapshot(report, fabric::read_saved_text(host, "snapshot", path), path,
                         map ? fabric::parse_name_map(fabric::read_saved_text(host, "node_name_map", *map), *map)
                             : fabric::NameMap(),
                         scan);
        } catch (const Error& error) {
            report.skipped.push_back({cat(report.label_of(scan.fabric), "The map of the fabric: ", error.what())});
        }
    }
    place_on_fabrics(report);
    merge_repeats_of_soak(report);
    drop_repeated_rates(report);
}

void publish(Task& task, const Report& report, const std::string& folder, std::string_view page_template) {
    Strings summary = render_summary(report);
    // Set first, so that a file that cannot be written does not cost the verdict.
    task.result.update({{"verdict", report.verdict()},
                        {"findings", returned_list(cut_findings(report.findings))},
                        {"finding_count", report.findings.size()},
                        {"summary", summary},
                        {"written", Json::array()}});
    if (task.check_mode) {
        write_plan(task, report, folder, summary);
    } else {
        write_report(task, report, folder, page_template, summary);
    }
    task.result["summary"] = summary;
}

}  // namespace ibkit::report
