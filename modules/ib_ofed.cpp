#include "ansible/task.h"
#include "firmware/card_users.h"
#include "packages/bundle_edges.h"
#include "packages/dependencies.h"
#include "packages/ofed.h"
#include "packages/ofed_installer.h"

namespace ibkit {
namespace {
using packages::package_name;

packages::OfedSettings read_settings(const Options& options) {
    packages::OfedSettings settings;
    settings.stack = packages::parse_stack(options.text("stack"));
    settings.upgrade = options.text("state") == "latest";
    // "latest" and "latest-24.10" name a repository, not a package's version.
    if (const auto version = options.word("version"); version && !version->starts_with("latest")) {
        settings.version = Version(*version);
        if (settings.version->numbers().empty() || settings.stack == packages::Stack::inbox) {
            throw Error("version is '", *version,
                        "', but must be a release of MLNX_OFED or DOCA, such as '24.10-1.1.4.0'. ",
                        "The stack inbox takes none.");
        }
    }
    if (const auto package = options.optional_text("package")) settings.package = package_name(*package);
    settings.user_space = options.flag("user_space");
    settings.kernel_modules = options.flag("kernel_modules");
    settings.headers_package = package_name(options.text("headers_package"));
    for (const auto& tool : options.texts("tools")) settings.tools.push_back(package_name(tool));
    settings.dkms_hook = options.flag("dkms_hook");
    if (options.has("ipoib_enhanced")) settings.ipoib_enhanced = options.flag("ipoib_enhanced");
    settings.allow_reload = options.flag("allow_reload");
    settings.allow_firmware_updater = options.flag("allow_firmware_updater");
    settings.check_cards = !has_item(options.texts("skip_checks"), "cards");
    settings.check_secure_boot = !has_item(options.texts("skip_checks"), "secure_boot");
    settings.from_bundle = options.has("bundle");
    return settings;
}

packages::BundleRequest read_bundle(const Options& options, const packages::OfedSettings& settings) {
    if (settings.stack != packages::Stack::mlnx_ofed || (!settings.user_space && !settings.kernel_modules)) {
        throw Error("bundle (ofed_version or ofed_package_url in the bring-up) installs MLNX_OFED, but ",
                    settings.stack == packages::Stack::mlnx_ofed ? "user_space and kernel_modules are both off"
                                                                 : "stack is " + name_of(settings.stack),
                    ". Leave one of them out.");
    }
    auto request =
        packages::read_bundle_request(packages::Product::mlnx_ofed, Options(options.raw("bundle"), "bundle"));
    if (!request.version && !request.url) request.version = settings.version;
    packages::check_ofed_installer_options(request.installer_options);
    return request;
}

packages::SoftwareVersion describe_driver(const packages::DriverFacts& driver, packages::Stack stack,
                                          const std::optional<Version>& wanted) {
    packages::SoftwareVersion row{"driver",
                                  Strings{"MLNX_OFED", "DOCA-OFED", "inbox driver"}.at(static_cast<size_t>(stack))};
    row.current = driver.stack == packages::Stack::inbox ? "inbox" : driver.release;
    if (wanted) row.target = wanted->text();
    return row;
}

// The release on disk is not yet the one that runs.
void mark_pending(packages::SoftwareVersion& row, const packages::DriverFacts& driver, const RebootNeed& need) {
    row.status = "pending";
    row.message = cat("The driver waits for a reboot: ", need.reason, ".");
    row.target = row.current;
    if (driver.loaded) row.current = driver.loaded->out_of_tree ? driver.loaded->version : "inbox";
}

}  // namespace

void run_module(Task& task) {
    const packages::OfedSettings settings = read_settings(task.options);
    const Os os = read_supported_os(task.host.files);
    const auto manager = packages::open_package_manager(task.host, os, task.check_mode);
    const auto links = net::kernel_links();
    task.lock("packages");
    // A reload must not pull the driver from under a burn.
    for (const auto& card : rdma::read_cards(task.host.files)) task.lock(card.lock_name());
    const auto bundle = settings.from_bundle ? std::make_unique<packages::Bundle>(
                                                   task.host, os, read_bundle(task.options, settings), task.check_mode)
                                             : nullptr;
    packages::OfedPlanner planner(task.host, os, *manager, settings, bundle.get(),
                                  [&](const rdma::Card& card) { return firmware::busy_interfaces(card, *links); });
    const auto describe = [&] {
        return describe_driver(planner.driver(), settings.stack, bundle ? bundle->version() : settings.version);
    };

    std::vector<RebootNeed> needs;
    try {
        needs = task.converge([&] { return planner.plan(); });
    } catch (const MissingPrerequisite&) {
        // The role's check mode gets here on a host whose repository is yet to be set up.
        packages::SoftwareVersion row = describe();
        row.status = "planned";
        if (task.check_mode) task.result["versions"] = packages::as_versions(row);
        throw;
    }
    packages::SoftwareVersion row = describe();
    if (planner.changes_driver()) row.status = task.check_mode ? "planned" : "updated";
    if (row.status == "planned" && planner.driver().loaded && settings.kernel_modules) row.needs = "reload";
    if (!needs.empty()) row.needs = "reboot";
    if (!needs.empty() && row.status != "planned" && planner.driver().needs())
        mark_pending(row, planner.driver(), needs[0]);
    task.result["versions"] = packages::as_versions(row);
    task.ask_for_reboot(packages::kOfedLedger, needs);
}

}  // namespace ibkit
