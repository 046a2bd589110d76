#include "command/result_page.h"

#include "report/todo.h"

namespace ibkit::command {
namespace {

void add_part(Page& page, const Page& part) {
    if (!page.empty() && !part.empty()) page.emplace_back();
    page.insert(page.end(), part.begin(), part.end());
}

}  // namespace

Page todo_lines(const Findings& findings) {
    report::Report report;
    for (const Finding& finding : findings) report.add_of_scan({finding}, 1);
    Page page;
    for (const report::Todo& job : report::todo_list(report)) {
        const bool is_error = job.severity == Severity::error;
        std::string start = cat(name_of(job.severity), ": ");
        for (const auto& line : job.lines) {
            page.push_back({start, line, is_error ? Style::error : Style::warning});
            start.assign(start.size(), ' ');
        }
    }
    return page;
}

Page warning_lines(const Json& result) {
    Page page;
    for (const auto& warning : result.value("warnings", Strings())) page.push_back({"Note: ", warning, Style::heading});
    if (const size_t count = result.value("acknowledged_count", 0); count > 0)
        page.push_back({"Acknowledged: ", cat(counted(count, "finding"), ", which --json lists."), Style::heading});
    return page;
}

Page not_checked_lines(const Strings& sentences) {
    Page page;
    if (!sentences.empty()) page.push_back({"Not checked:", "", Style::heading});
    for (const auto& sentence : sentences) page.push_back({"- ", sentence});
    return page;
}

Line verdict_line(Status verdict, const Findings& findings) {
    if (verdict == Status::unchecked) return {"Verdict: none", ", since the check could not finish", Style::error};
    if (verdict == Status::pass) return {"Verdict: pass", "", Style::good};
    const size_t errors = std::ranges::count(findings, Severity::error, &Finding::severity);
    Strings counts;
    if (errors > 0) counts.push_back(counted(errors, "error"));
    if (errors < findings.size()) counts.push_back(counted(findings.size() - errors, "warning"));
    return {verdict == Status::fail ? "Verdict: fail " : "Verdict: warn ",
            counts.empty() ? "" : cat("(", join(counts), ")"), verdict == Status::fail ? Style::error : Style::warning};
}

Status conclude(const Outcome& outcome, const Arguments& arguments) {
    const Json& result = outcome.result;
    const Status verdict = verdict_of_result(result);
    const Terminal out(STDOUT_FILENO);
    if (arguments.is_on("json")) {
        out.write(to_text(result, 2) + "\n");
        return exit_status(verdict, arguments);
    }
    Page page = outcome.heading;
    if (result.contains("verdict")) {
        for (const Page& part : {todo_lines(outcome.findings),
                                 not_checked_lines(outcome.not_checked),
                                 warning_lines(result),
                                 outcome.closing,
                                 {verdict_line(verdict, outcome.findings)}})
            add_part(page, part);
    }
    out.print(page);
    if (result.contains("failed")) print_failure(result.at("msg"));
    return exit_status(verdict, arguments);
}

void print_failure(const std::string& message) { Terminal(STDERR_FILENO).print({{"ibkit: ", message, Style::error}}); }

}  // namespace ibkit::command
