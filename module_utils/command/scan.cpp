// `ibkit scan`
#include "command/scan.h"

#include <filesystem>

#include "command/flags.h"
#include "command/watch.h"
#include "fabric/checks/plan_parts.h"
#include "fabric/checks/results.h"
#include "fabric/routing/stored_routes.h"
#include "fabric/task/paths.h"
#include "options/ib_fabric.h"
#include "report/from_records.h"
#include "report/from_snapshot.h"
#include "report/page.h"
#include "report/report_task.h"
#include "results/module_results.h"
#include "system/error.h"
#include "system/time_text.h"

namespace ibkit::command {
namespace {

class ToolsWithProgress : public Tools {
  public:
    explicit ToolsWithProgress(ProgressLine& progress) : progress_(progress) {}

    Output run(const Command& command) const override {
        progress_.show(cat("Running ", command.argv.at(0)), answers_);
        ++answers_;
        return Tools::run(command);
    }

  private:
    ProgressLine& progress_;
    mutable size_t answers_ = 0;
};

// Whether a sentence of `read_as` is about a dump or our own cable list, of which nothing was guessed or left out.
bool is_plain_reading(const std::string& sentence) {
    constexpr std::string_view kOwnColumns =
        " of cables. One end: name from 'node' (column 1), port from 'port' (column 2). "
        "The other: name from 'peer' (column 3), port from 'peer_port' (column 4).";
    if (!contains(sentence, ": Read as ")) return false;
    return !contains(sentence, ", with ") || sentence.ends_with(kOwnColumns) ||
           sentence.ends_with(cat(kOwnColumns, " Rate from 'rate' (column 5)."));
}

std::string routes_in_words(const Json& routing) {
    uint64_t arriving = 0;
    for (const Json& pairs : routing.at("hops")) arriving += pairs.get<uint64_t>();
    const Json& gbps = routing.at("bisection_gbps");
    return cat(arriving, " of ", plain_text(routing.at("pairs")),
               " arrive; credit loops: ", plain_text(routing.at("credit_loops")),
               gbps.is_null() ? "" : cat("; bisection bandwidth: ", plain_text(gbps), " Gb/s"));
}

Page heading_of_scan(const ScanRequest& request, const Json& result, const std::string& origin) {
    Page page;
    if (result.contains("summary")) {
        const Json& size = result["summary"];
        page.push_back(
            {"Fabric: ",
             cat(counted(size.at("switches"), "switch"), ", ", counted(size.at("adapters"), "adapter"), " and ",
                 counted(size.at("links"), "link"), ", from ", request.options.value("source", origin)),
             Style::heading});
    }
    if (const Json master = result.value("master", Json()); !master.is_null())
        page.push_back({"Master subnet manager: ", plain_text(master.at("name")), Style::heading});
    if (result.contains("routing")) page.push_back({"Routes: ", routes_in_words(result["routing"]), Style::heading});
    if (request.options.contains("expected") && result.contains("verdict"))
        page.push_back({"Plan: ", plain_text(request.options["expected"]), Style::heading});
    for (const auto& sentence : result.value("read_as", Strings())) {
        if (!is_plain_reading(sentence)) page.push_back({"  ", sentence});
    }
    page.insert(page.end(), request.notes.begin(), request.notes.end());
    return page;
}

Strings not_checked_in_scan(const Json& result) {
    Strings sentences = result.value("not_checked", Strings());
    const Strings causes = result.value("not_checked_causes", Strings());
    for (size_t index = 0; index < causes.size(); ++index) {
        if (causes[index] == name_of(SkipCause::no_cabling_plan))
            sentences.at(index) = "The cabling: give a plan with --expected.";
    }
    for (const Json& part : result.value("plan_parts", Json::array())) {
        if (part.at("found") == false) add_once(sentences, fabric::describe_absent_part(plain_text(part.at("name"))));
    }
    return sentences;
}

Page closing_of_scan(const Json& result) {
    Page page;
    for (const Json& hop : result.value("route", Json::object()).value("hops", Json::array())) {
        page.push_back(
            {"Route: ",
             cat(plain_text(hop.at("link")), ", ", plain_text(hop.at("rate")), ": ", plain_text(hop.at("health"))),
             Style::heading});
    }
    if (result.contains("cleared_ports"))
        page.push_back(
            {"Cleared: ", cat("the counters of ", counted(result["cleared_ports"], "port")), Style::heading});
    for (const auto& path : result.value("written", Strings())) page.push_back({"Written: ", path, Style::heading});
    return page;
}

// The report of a health check that looked at the fabric alone.
void write_scan_report(Outcome& outcome, const std::string& folder, const std::string& snapshot,
                       const fabric::NameMap& names) {
    const Record record{utc_text(std::time(nullptr)),      "health", "", RecordStatus::ok, "",
                        read_module_result(outcome.result)};
    report::Report report = report::build_report({record}, {}, {.flow = report::Flow::health});
    report.skipped.clear();  // those name the playbooks' variables
    report.skipped.push_back({"The hosts, bandwidth and latency (`ibkit scan` looks at the fabric alone)."});
    for (const auto& sentence : outcome.not_checked) report.skipped.push_back({sentence});
    report::add_snapshot(report, snapshot, "The scan", names, report.scans.at(0));

    const Host host = local_host();
    const Json published = run_check(host, R"({"fail_on": {}})", Json::object(), [&](Task& task) {
        report::publish(task, report, without_trailing(std::filesystem::absolute(folder).string(), "/"),
                        report::kPageTemplate);
    });
    for (const Json& warning : published.value("warnings", Json::array()))
        outcome.result["warnings"].push_back(warning);
    for (const Json& path : published.value("written", Json::array())) outcome.result["written"].push_back(path);
    if (published.contains("failed")) outcome.result.update({{"failed", true}, {"msg", published.at("msg")}});
    outcome.closing = closing_of_scan(outcome.result);
}

void refuse_overwriting_by_report(const Json& options, const std::string& folder) {
    const Json table = Json::parse(IbFabricOptions::kTable);
    const auto resolved = [](const std::string& path) {
        std::error_code no_path;  // as of a pipe
        return std::filesystem::weakly_canonical(fabric::absolute_path(path).value_or(""), no_path);
    };
    for (const auto& option : options.items()) {
        if (table.value(option.key(), Json::object()).value("type", "") != "path") continue;
        const std::string given = plain_text(option.value());
        if (given.empty()) continue;
        const auto path = resolved(given);
        for (const char* name : {"report.html", "report.xml", "report.csv", "report.json", "cable-inventory.csv"}) {
            if (path.empty() || path != resolved(cat(std::filesystem::absolute(folder).string(), "/", name))) continue;
            throw Error("--report would overwrite ", given, ", which is also ", flag_of(option.key()),
                        ". Choose another folder.");
        }
    }
}

Status check_the_fabric(const Arguments& arguments) {
    const ScanRequest request = read_scan_request(Files(), arguments);
    if (arguments.is_on("watch")) return watch(request, arguments);
    const std::string folder = arguments.own.value("report", "");
    if (!folder.empty()) refuse_overwriting_by_report(request.options, folder);
    std::string snapshot;
    fabric::NameMap names;
    Outcome outcome = scan_once(request, [&](const auto& assessment, const auto& cables, const fabric::NameMap& map) {
        if (folder.empty()) return;
        auto lists = fabric::snapshot_lists(assessment, cables);
        fabric::add_stored_routes(lists, assessment.topology, false);
        snapshot = fabric::render_snapshot(assessment.topology, lists);
        names = map;
    });
    if (!folder.empty() && !outcome.result.contains("failed")) write_scan_report(outcome, folder, snapshot, names);
    return conclude(outcome, arguments);
}

}  // namespace

Findings findings_with_all_ends(const fabric::Assessment& assessment, bool acknowledged) {
    const std::vector<fabric::CableEnd> no_cables;
    const auto lists = fabric::snapshot_lists(assessment, no_cables);
    const fabric::SnapshotList& list = *std::ranges::find(lists, "findings", &fabric::SnapshotList::key);
    Findings findings;
    for (size_t index = 0; index < list.size; ++index) {
        if (assessment.faults[index].acknowledged.has_value() == acknowledged)
            findings.push_back(read_finding(Json::parse(list.item(index))));
    }
    return findings;
}

Outcome scan_once(const ScanRequest& request, const decltype(fabric::Observer::concluded)& concluded,
                  const fabric::Observer& further) {
    ProgressLine progress;
    const ToolsWithProgress tools(progress);
    const Host local = local_host();
    const Host host{local.files, tools, local.cache_folder, local.run_folder, local.state_folder};
    std::optional<Findings> findings;
    std::string origin;
    const fabric::Observer observer{
        [&](std::string_view activity, size_t answers) { progress.show(activity, answers); },
        [&](const fabric::Assessment& assessment, const auto& cables, const auto& names) {
            findings = findings_with_all_ends(assessment, false);
            const fabric::Topology& topology = assessment.topology;
            if (topology.origin) origin = cat(topology.origin_device.value_or(""), " port ", topology.origin->port);
            concluded(assessment, cables, names);
        },
        further.finished, further.source_read};
    Outcome outcome{run_check(host, IbFabricOptions::kTable, request.options,
                              [&](Task& task) { fabric::run_fabric_task(task, observer); })};
    Json& result = outcome.result;
    if (result.contains("missing_prerequisite") && !request.options.contains("source"))
        result["msg"] = plain_text(result["msg"]) + " Or check ibnetdiscover's output with --source FILE.";
    outcome.findings = findings ? std::move(*findings) : read_findings(result);
    outcome.heading = heading_of_scan(request, result, origin);
    outcome.not_checked = not_checked_in_scan(result);
    outcome.closing = closing_of_scan(result);
    return outcome;
}

Subcommand scan_subcommand() {
    auto flags = verdict_flags(
        "Take the plan and the settings of the last bring-up that scanned from this host. "
        "On by default, except with --source.");
    const Json text = Json::object();
    flags.insert(flags.end(),
                 {{"watch", "", "Scan again and again, and tick off each cable as it is mended.", {{"type", "bool"}}},
                  {"interval", "SECONDS", "The pause between the scans of --watch. Default: 3.", {{"type", "float"}}},
                  {"report", "DIR", "Write the report's page and work sheet into this folder.", text},
                  {"m_key_file", "FILE",
                   "Read the fabric's M_Key from this file, or from standard input for -. Or set IBKIT_M_KEY.", text},
                  {"m_key", "", "", text,
                   "Every user can read a command line. Give the M_Key with --m-key-file or in IBKIT_M_KEY."}});
    return {
        .name = "scan",
        .summary = "Scan the fabric or read it from a file, check its health, and compare it with the cabling plan.",
        .module = "ib_fabric",
        .option_table = IbFabricOptions::kTable,
        .own_flags = flags,
        .common_flags = {"source", "expected", "node_name_map", "watch", "report", "json", "device", "last_run"},
        .examples = {"ibkit scan --source ibnetdiscover.txt", "sudo ibkit scan --expected cables.csv --watch"},
        .run = check_the_fabric};
}

}  // namespace ibkit::command
