#include "ansible/task.h"
#include "firmware/card_users.h"
#include "packages/driver_comparison.h"
#include "packages/ofed_options.h"
#include "packages/software_version.h"

namespace ibkit {
namespace {

void compare_only(Task& task, const IbOfedOptions& options, const packages::OfedSettings& settings) {
    const Files& files = task.host.files;
    auto release = settings.version;
    if (const auto bundle = packages::read_ofed_bundle(options, settings)) {
        const auto named = packages::version_in_name(bundle->product, packages::file_name_in(bundle->url.value_or("")));
        release = named ? named : bundle->version;
    }
    const auto driver = packages::read_driver_facts(task.host, read_os(files), rdma::read_cards(files));
    task.result["versions"] = settings.user_space || settings.kernel_modules
                                  ? packages::as_versions(packages::compare_driver(driver, settings, release))
                                  : Json::array();
    task.result["set_up"] = packages::has_set_up_driver(files);
}

}  // namespace

void run_module(Task& task) {
    const IbOfedOptions options(task.options);
    const packages::OfedSettings settings = packages::read_ofed_settings(options);
    if (options.compare_only) return compare_only(task, options, settings);
    const Os os = read_supported_os(task.host.files);
    const auto manager = packages::open_package_manager(task.host, os, task.check_mode);
    const auto links = net::kernel_links();
    task.lock("packages");
    // A reload must not pull the driver from under a burn.
    for (const auto& card : rdma::read_cards(task.host.files)) task.lock(card.lock_name());
    const auto request = packages::read_ofed_bundle(options, settings);
    const auto bundle =
        request ? std::make_unique<packages::Bundle>(task.host, os, *request, task.check_mode) : nullptr;
    packages::OfedPlanner planner(task.host, os, *manager, settings, bundle.get(),
                                  [&](const rdma::Card& card) { return firmware::busy_interfaces(card, *links); });
    const auto report_impact = [&] {
        task.result["disrupts"] = planner.disrupts();
        task.result["runs_installer"] = planner.runs_installer();
    };

    std::vector<RebootNeed> needs;
    try {
        needs = task.converge([&] {
            Plan plan = planner.plan();
            report_impact();  // before the steps, which may fail
            return plan;
        });
    } catch (const MissingPrerequisite&) {
        // The role's check mode gets here on a host whose repository is yet to be set up.
        report_impact();
        if (task.check_mode)
            task.result["versions"] = packages::as_versions(packages::describe_awaited_driver(planner));
        throw;
    }
    task.result["versions"] = packages::as_versions(packages::describe_driver(planner, needs, task.check_mode));
    task.ask_for_reboot(packages::kOfedLedger, needs);
}

}  // namespace ibkit
