#pragma once

#include "ansible/task.h"
#include "host_checks/host_check.h"
#include "options/ib_host_check.h"
#include "results/record.h"

namespace ibkit::host_checks {

// All that ib_host_check does. The options are its own.
void run_host_task(Task& task);

// Runs the checks that `options` ask for, and puts the worst finding first. Throws only on a bad option.
HostReport check_host(const Host& host, const IbHostCheckOptions& options, const std::vector<rdma::Device>& devices);

// For the report, which looks for the odd ones among all hosts' versions.
InstalledVersions read_installed(const Host& host, const std::vector<rdma::Device>& devices);

Json describe_gpudirect(const GpuDirect& state);

}  // namespace ibkit::host_checks
