#include "ansible/results.h"
#include "ansible/task.h"
#include "host_checks/host_task.h"
#include "results/module_results.h"
#include "system/error.h"

namespace ibkit {

void run_module(Task& task) {
    const IbHostCheckOptions options(task.options);
    const auto devices = rdma::read_devices(task.host.files, options.exclude);
    const auto [findings, not_checked, gpudirect] = host_checks::check_host(task.host, options, devices);
    task.result.update({{"verdict", verdict_of(findings)},
                        {"findings", returned_list(findings)},
                        {"finding_count", findings.size()},
                        {"installed", as_json(host_checks::read_installed(task.host, devices))},
                        {"not_checked", returned_list(not_checked)}});
    if (gpudirect) task.result["gpudirect"] = host_checks::describe_gpudirect(*gpudirect);

    if ((options.fail_on == "error" && has_error(findings)) || (options.fail_on == "warning" && !findings.empty())) {
        throw Error(findings[0].message,
                    findings.size() > 1 ? cat(" There is more in findings, which has ", findings.size(), ".") : "");
    }
}

}  // namespace ibkit
