#pragma once

#include "ansible/json.h"
#include "ansible/options.h"
#include "system/descriptor.h"
#include "system/host.h"
#include "system/plan.h"

namespace ibkit {

// One run of a module. What is in `result` is returned even if the run then fails.
class Task {
    Json values_;  // before `options`, which points to it

  public:
    Task(const Host& host, Json values, bool check_mode, bool diff_mode);

    const Host& host;
    const Options options;
    const bool check_mode;
    Json result = {{"changed", false}};

    // For a module whose input is large, once it has read its options.
    void forget_options() { values_ = Json::object(); }

    void warn(const std::string& message);

    // Waits until no other run works on `subject`, and keeps it until the module ends. Check mode does not wait.
    void lock(std::string_view subject);

    // Plans, applies, and plans again until nothing is left, so that the last plan is the read-back: a step that comes
    // up again after it was applied fails the task. Check mode reports the first plan. Returns the last plan's needs.
    std::vector<RebootNeed> converge(const std::function<Plan()>& make_plan);

    // Sets reboot_required and reboot_reasons. Fails instead on a need that has already outlived a reboot.
    void ask_for_reboot(std::string_view ledger_name, const std::vector<RebootNeed>& needs);

  private:
    void report(const Step& step);

    bool diff_mode_;
    std::vector<Descriptor> locks_;
};

// Runs a module on its arguments, and gives the result to print. Never throws.
Json run_task(const Host& host, std::string_view option_table, const std::function<std::string()>& read_arguments,
              const std::function<void(Task&)>& module);

// Each module defines the first, and the build derives the second from the module's documentation.
void run_module(Task& task);
extern const std::string_view kOptionTable;

}  // namespace ibkit
