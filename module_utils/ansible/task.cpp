#include "ansible/task.h"

#include "ansible/redaction.h"
#include "system/error.h"
#include "system/lock.h"
#include "system/os.h"

namespace ibkit {
namespace {

void mark_failed(Json& result, const std::exception& error) {
    result["failed"] = true;
    result["msg"] = cat(own_host_name(), ": ", error.what());
    if (const auto* missing = dynamic_cast<const MissingPrerequisite*>(&error)) {
        result["missing_prerequisite"] = missing->kind();
    }
}

}  // namespace

Task::Task(const Host& host, Json values, bool check_mode, bool diff_mode)
    : values_(std::move(values)), host(host), options(values_), check_mode(check_mode), diff_mode_(diff_mode) {}

void Task::warn(const std::string& message) {
    Json& warnings = result["warnings"];
    if (std::find(warnings.begin(), warnings.end(), Json(message)) == warnings.end()) warnings.push_back(message);
}

void Task::lock(std::string_view subject) {
    if (!check_mode) locks_.push_back(ibkit::take_lock(host, subject));
}

void Task::report(const Step& step) {
    result["changed"] = true;
    result["changes"].push_back(step.summary);
    if (!diff_mode_) return;
    result["diff"].push_back({{"before_header", step.subject},
                              {"after_header", step.subject},
                              {"before", step.before},
                              {"after", step.after}});
}

std::vector<RebootNeed> Task::converge(const std::function<Plan()>& make_plan) {
    constexpr int kMostRounds = 8;
    result.emplace("changes", Json::array());
    Strings applied;
    for (int round = 0;; ++round) {
        const Plan plan = make_plan();
        for (const auto& step : plan.steps) {
            if (round == kMostRounds || has_item(applied, step.summary)) {
                throw Error("Tried to ", step.summary, ", but ", step.subject, " reads back as '",
                            trim(step.before).substr(0, 200), "' instead of '", trim(step.after).substr(0, 200), "'.");
            }
        }
        for (const auto& step : plan.steps) {
            report(step);  // first, because a step that fails may have changed something
            if (!check_mode) step.apply();
            applied.push_back(step.summary);
        }
        if (check_mode || plan.steps.empty()) {
            for (const auto& warning : plan.warnings) warn(warning);
            return plan.reboot_needs;
        }
    }
}

void Task::ask_for_reboot(std::string_view ledger_name, const std::vector<RebootNeed>& needs) {
    const RebootLedger ledger(host, ledger_name);
    if (!check_mode) ledger.store(needs);
    // Only a real run strikes out a reason that has been dealt with, so the role must not spare the host that run.
    if (check_mode && needs.empty() && !ledger.is_empty()) result["reboot_settled_elsewhere"] = true;
    Strings reasons;
    Strings futile;
    for (const auto& need : needs) {
        if (ledger.is_futile(need.reason)) {
            futile.push_back(cat(need.reason, ", and a reboot does not change that. ", need.last_resort));
        } else {
            reasons.push_back(need.reason + need.detail);
        }
    }
    result["reboot_required"] = !reasons.empty();
    result["reboot_reasons"] = reasons;
    if (!futile.empty()) throw Error(join(futile, " "));
}

Json run_task(const Host& host, std::string_view option_table, const std::function<std::string()>& read_arguments,
              const std::function<void(Task&)>& module) {
    Json result = {{"changed", false}};
    try {
        Json given = parse_json(read_arguments(), "The module's input");
        Json options = validate_options(Json::parse(option_table), given);
        Task task(host, std::move(options), given.value("_ansible_check_mode", false),
                  given.value("_ansible_diff", false));
        given = nullptr;
        try {
            module(task);
        } catch (const MissingTool& error) {
            if (task.check_mode) {
                task.result["changed"] = task.result["unknown"] = true;
                task.result["msg"] = cat("What a real run would change is unknown. ", error.what());
            } else {
                mark_failed(task.result, error);
            }
        } catch (const std::exception& error) {
            mark_failed(task.result, error);
        }
        result = std::move(task.result);
    } catch (const std::exception& error) {
        mark_failed(result, error);
    }
    redact_all(result);
    return result;
}

}  // namespace ibkit
