#include "firmware/mlnxos_task.h"

#include "system/error.h"

namespace ibkit::firmware::mlnxos {

void configure_switches(Task& task, const RolloutOptions& options, const Access& access, const SwitchJobs& jobs,
                        const CommandsBySwitch& commands) {
    task.lock("mlnxos-configuration");
    Strings names;
    for (const auto& entry : commands) names.push_back(entry.first);
    const auto work = [&](const std::string& name, std::string& note) {
        configure_switch(task.host, access, name, commands.at(name), task.check_mode, note);
    };

    Strings failures;
    const double limit = options.within(options.max_fail_percentage, 0, 100);
    const auto batch_size = static_cast<size_t>(options.within(options.batch_size, 1, 1000));
    for (size_t done = 0; done < names.size();) {
        const bool is_canary = options.canary && done == 0;
        Strings batch;
        while (done < names.size() && batch.size() < (is_canary ? 1 : batch_size)) batch.push_back(names[done++]);
        const auto outcomes = jobs.run(batch, work);
        for (size_t index = 0; index < batch.size(); ++index) {
            if (!outcomes[index].error.empty()) failures.push_back(outcomes[index].error);
            if (outcomes[index].note.empty()) continue;
            task.result["changed"] = true;
            task.result["changes"].push_back(cat("configure ", batch[index], ": ", outcomes[index].note));
        }
        task.result["configuration_errors"] = failures;
        const bool too_many = 100.0 * static_cast<double>(failures.size()) > limit * static_cast<double>(names.size());
        if (!too_many && (failures.empty() || !is_canary)) continue;
        const Strings left(names.begin() + static_cast<long>(done), names.end());
        throw Error(join(failures, " "), left.empty() ? "" : cat(" Not configured yet: ", join(left), "."));
    }
    for (const auto& failure : failures) task.warn(failure);
}

}  // namespace ibkit::firmware::mlnxos
