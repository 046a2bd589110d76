#pragma once

#include <functional>

#include "ansible/task.h"

// `ibkit NAME`. To add one, write a function that gives its Subcommand, and list it in command.cpp.
namespace ibkit::command {

enum class Status : uint8_t { pass, warn, fail, unchecked };  // the exit status

// A flag that is no option of the module, or that takes the place of one.
struct OwnFlag {
    std::string name;   // as an option's, with underscores
    std::string value;  // its placeholder in the help
    std::string help;
    Json option;               // its row in a table of options
    std::string refusal = {};  // of an option that is not for the command line
};

// What the command line says.
struct Arguments {
    Json options = Json::object();  // the module's, validated, as far as they are given
    Json own = Json::object();      // validated, with their defaults

    bool is_on(const char* own_flag) const { return own.value(own_flag, false); }
};

struct Subcommand {
    std::string name, summary;
    std::string module;             // whose options are its flags
    std::string_view option_table;  // that module's
    std::vector<OwnFlag> own_flags;
    Strings common_flags;  // those that the help shows first
    Strings examples;
    Status (*run)(const Arguments&);
    std::string exit_statuses = {};  // for the help, if they are not the verdict's
};

Subcommand scan_subcommand();
Subcommand host_subcommand();
Subcommand export_subcommand();

// --json, --fail-on and --last-run, which every subcommand that gives a verdict has.
std::vector<OwnFlag> verdict_flags(std::string_view last_run_help);
// The exit status for a verdict, as --fail-on wants it.
Status exit_status(Status verdict, const Arguments& arguments);
// That of a module's result.
Status verdict_of_result(const Json& result);

// Runs the module's code, which never fails on findings. A failure's `msg` is worded for the command line.
Json run_check(const Host& host, std::string_view option_table, Json options, const std::function<void(Task&)>& module);

}  // namespace ibkit::command
