#include "ansible/task.h"
#include "packages/repository_options.h"

namespace ibkit {

void run_module(Task& task) {
    const IbRepoOptions options(task.options);
    packages::RepositorySettings settings = packages::read_repository_settings(options);
    const Os os = read_supported_os(task.host.files);
    const auto repository = packages::open_repository(task.host, os, settings);
    const bool present = options.state == "present";
    if (present) task.result["url"] = repository->url();
    task.lock("packages");
    task.converge([&] {
        Plan plan;
        if (present) plan = packages::plan_repository(task.host, os, *repository, settings);
        if (!present) repository->plan_removal(plan);
        settings.refresh_keys = false;  // the read-back uses what was just fetched
        return plan;
    });
}

}  // namespace ibkit
