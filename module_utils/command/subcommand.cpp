#include "command/subcommand.h"

#include "results/finding.h"
#include "system/os.h"

namespace ibkit::command {
namespace {

std::string without_ansibles_words(std::string message) {
    message = replaced(message, own_host_name() + ": ", "");
    message = replaced(message, "Run the task as root (become: true)", "Run the command as root, or with sudo");
    return replaced(message, " the task ", " the command ");
}

}  // namespace

std::vector<OwnFlag> verdict_flags(std::string_view last_run_help) {
    return {{"json", "", "Print the module's result as JSON.", {{"type", "bool"}}},
            {"last_run", "", std::string(last_run_help), {{"type", "bool"}}},
            {"fail_on",
             "",
             "The least severity of a finding that makes the exit status other than 0.",
             {{"choices", {"warning", "error", "never"}}, {"default", "warning"}}}};
}

Status exit_status(Status verdict, const Arguments& arguments) {
    const std::string level = arguments.own.at("fail_on");
    const bool is_waived =
        (verdict == Status::warn && level != "warning") || (verdict == Status::fail && level == "never");
    return is_waived ? Status::pass : verdict;
}

Status verdict_of_result(const Json& result) {
    if (result.contains("failed")) return Status::unchecked;
    // What an unfinished scan has seen may be enough to fail, but never to pass.
    const Json& findings = result.at("findings");
    const auto is_unfinished = [](const Json& finding) { return finding.at("check") == "scan_unfinished"; };
    const long unfinished = std::count_if(findings.begin(), findings.end(), is_unfinished);
    if (unfinished > 0 && result.at("counts").at("error") == unfinished) return Status::unchecked;
    const Json& verdict = result.at("verdict");
    return verdict == name_of(VerdictKind::pass)   ? Status::pass
           : verdict == name_of(VerdictKind::warn) ? Status::warn
                                                   : Status::fail;
}

Json run_check(const Host& host, std::string_view option_table, Json options,
               const std::function<void(Task&)>& module) {
    options["fail_on"] = "never";
    Json result = run_task(
        host, option_table, [&] { return to_text(options); }, module);
    if (result.contains("failed")) result["msg"] = without_ansibles_words(result.at("msg"));
    return result;
}

}  // namespace ibkit::command
