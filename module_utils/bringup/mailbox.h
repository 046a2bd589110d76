#pragma once

#include "bringup/calls.h"

// The folder on the controller that holds a job's state, the hosts' orders and their replies. It ends with the job.
// plugins/plugin_utils/mailbox.py is the other side.
namespace ibkit::bringup {

// What the action `visit` does for one task of an order. Other tasks only ask whether the order names them.
struct Visit {
    std::vector<Call> calls = {};
    Strings variables = {};     // to send back
    std::string progress = {};  // a line to show while the calls run
};
using Order = std::map<std::string, Visit>;  // by task

// What came back from a host's tasks.
struct Replies {  // NOLINT(bugprone-exception-escape): a null Json allocates nothing
    std::map<std::string, ModuleResults> by_task = {};
    Json variables = {};
    std::optional<ModuleResult> failure = {};  // the first

    bool has(const std::string& task) const { return by_task.contains(task); }
    ModuleResults operator[](const std::string& task) const { return has(task) ? by_task.at(task) : ModuleResults(); }
};

class Mailbox {
  public:
    explicit Mailbox(std::string folder) : folder_(std::move(folder)) {}

    // Forgets an earlier job of the same process.
    void clear() const;
    // Null if there is no such file.
    Json read(const std::string& name) const;
    void write(const std::string& name, const Json& content) const;
    static std::string file_of(const std::string& kind, const std::string& host);

    void send(const std::string& host, const Order& order) const;
    // Also withdraws the order.
    Replies take_replies(const std::string& host) const;

  private:
    std::string folder_;
};

}  // namespace ibkit::bringup
