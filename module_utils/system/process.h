#pragma once

#include <chrono>
#include <map>

#include "system/text.h"

namespace ibkit {

struct Command {
    Strings argv;
    std::chrono::seconds time_limit{120};
    std::string input = {};
    std::map<std::string, std::string> environment = {};
    // For work that must never outlive its supervisor. Work that must not be cut short leaves this off.
    bool ends_with_parent = false;
};

struct Output {
    int status = 0;  // the exit status, or 128 plus the signal
    std::string out = {};
    std::string err = {};
    bool timed_out = false;

    bool ok() const { return status == 0 && !timed_out; }
    // Why it failed, with the last lines that it printed.
    std::string error_summary() const;
};

// The programs of a host.
class Tools {
  public:
    Tools() = default;
    Tools(const Tools&) = delete;
    Tools& operator=(const Tools&) = delete;
    virtual ~Tools() = default;

    virtual bool has(const std::string& name) const;
    // Runs without a shell, in the C locale. Throws MissingTool if the program is not installed.
    virtual Output run(const Command& command) const;
    // Standard output of a command that must succeed.
    std::string check(const Command& command) const;
};

// Makes SIGTERM end this process together with the command that it is running.
void end_commands_on_termination();

}  // namespace ibkit
