#include "bringup/claims.h"
#include "bringup/disruption.h"
#include "bringup/stage.h"
#include "bringup/stages/firmware_steps.h"

namespace ibkit::bringup {
namespace {

const Strings kCheckedModules{"ib_hca_fw", "ib_sriov", "ib_ipoib", "ib_tuning"};

void check_input(Job& job) {
    for (ClusterHost* host : job.cluster.in_run()) {
        job.record(*host).data = as_data(host->claims());
        Strings refusals;
        for (const auto& label : kCheckedModules) {
            if (host->dry_run[label].is("refused")) refusals.push_back(host->dry_run[label].message());
        }
        if (!refusals.empty()) job.fail(*host, join(refusals, " "));
    }
    // A new host may be in service already, and one that fails must be out of it.
    if (job.settings.is_return()) return order_drains(job, job.hosts_in_stage());
    if (has_item(job.settings.skipped_stages, "firmware")) return;
    if (const std::string fault = try_firmware_input(job); !fault.empty()) job.state.refusal = fault;
}

}  // namespace

Stage check_stage() {
    return {.name = "check",
            .steps = {{"check", check_input, fail_unless_drained}},
            .is_of_hosts = true,
            .dry_run = kCheckedModules};
}

}  // namespace ibkit::bringup
