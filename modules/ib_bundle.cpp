#include "ansible/task.h"
#include "packages/bundle_options.h"
#include "packages/bundle_plan.h"
#include "packages/software_version.h"
#include "rdma/cards.h"

namespace ibkit {

void run_module(Task& task) {
    const packages::BundleRequest request = packages::read_bundle_request(IbBundleOptions(task.options));
    const Os os = read_supported_os(task.host.files);
    const auto manager = packages::open_package_manager(task.host, os, task.check_mode);
    task.lock("packages");
    if (request.product == packages::Product::mft) {
        // The installer first removes the tools that a burn may be running.
        for (const auto& card : rdma::read_cards(task.host.files)) task.lock(card.lock_name());
    }
    packages::Bundle bundle(task.host, os, request, task.check_mode);
    bool installs = false;
    task.converge([&] {
        packages::BundlePlan next = packages::plan_bundle(task.host, os, *manager, bundle);
        installs |= next.installs;
        return std::move(next.plan);
    });

    const packages::InstalledBundle found = packages::read_installed_bundle(task.host, bundle);
    task.result["versions"] =
        packages::as_versions(packages::describe_bundle(bundle, found.version, installs, task.check_mode));
    task.result["home"] = or_null(found.home);
}

}  // namespace ibkit
