#pragma once

#include "command/subcommand.h"
#include "command/terminal.h"
#include "results/finding.h"

// A module's result, for people.
namespace ibkit::command {

// What a check came to.
struct Outcome {
    Json result = Json::object();
    Findings findings = {};  // all that are open, also those that the result has no room for
    Page heading = {};       // what was checked, and against what
    Strings not_checked = {};
    Page closing = {};  // what was done besides
};

// One item for each job, the worst first.
Page todo_lines(const Findings& findings);
// The result's, and the number of acknowledged findings.
Page warning_lines(const Json& result);
Page not_checked_lines(const Strings& sentences);
Line verdict_line(Status verdict, const Findings& findings);

// Prints it, as text or as JSON, and gives the exit status.
Status conclude(const Outcome& outcome, const Arguments& arguments);
// On standard error.
void print_failure(const std::string& message);

}  // namespace ibkit::command
