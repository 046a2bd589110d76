#include "packages/ofed.h"

#include <algorithm>

#include "packages/dependencies.h"
#include "packages/driver_checks.h"
#include "packages/driver_reload.h"
#include "packages/initramfs.h"
#include "packages/ofed_installer.h"
#include "packages/ofed_packages.h"
#include "packages/stack_parts.h"
#include "rdma/virtual_functions.h"
#include "system/job.h"
#include "system/services.h"
#include "system/stored_format.h"

namespace ibkit::packages {
namespace {
constexpr const char* kBootModules = "/etc/modules-load.d/ibkit-infiniband.conf";
constexpr const char* kEnhancedOption = "/etc/modprobe.d/ib_ipoib_enhanced.conf";
constexpr const char* kDkmsHook = "/etc/kernel/header_postinst.d/01-dkms-mlnx-ofed-kernel";
constexpr std::string_view kDkmsHookBody =
    R"sh(# Builds NVIDIA's driver for a new kernel ahead of the modules that link against it.
kernel="$1"
for version in $(dkms status mlnx-ofed-kernel | sed -n 's|^mlnx-ofed-kernel[/,] *\([^,:]*\).*|\1|p' | sort -u); do
    dkms install -m mlnx-ofed-kernel -v "$version" -k "$kernel"
done
headers="/usr/src/ofa_kernel/$(uname -m)/$kernel"
if [ -d "$headers" ]; then
    update-alternatives --set ofa_kernel_headers "$headers"
fi
)sh";

Strings whole_stack() { return {"ib_core", "mlx5_core", "mlx4_core", "mlx_compat"}; }

RebootNeed reboot_for(const std::string& reason, const Strings& obstacles) {
    return {reason,
            "Look for an old driver in the initramfs, for other options in /etc/modprobe.d and on the kernel's command "
            "line, and for module errors in the kernel's log.",
            obstacles.empty() ? "; a reload is tried only in the run that makes the change"
                              : cat("; a reload is prevented by ", join(obstacles))};
}

// A failed build can leave the previous release's modules in place.
bool is_built_from(const std::optional<rdma::ModuleBuild>& build, const std::optional<PackageChange>& package) {
    if (!build || !build->out_of_tree) return false;
    const bool comparable = package && contains(package->version, "OFED") && build->version;
    return !comparable || is_driver_of(package->version, Version(*build->version));
}

// Whether to swap the loaded module for the one on disk. An update of the kernel's own modules is not our business.
bool is_superseded(const rdma::ModuleBuild& loaded, const rdma::ModuleBuild& on_disk, Stack stack) {
    if (!on_disk.out_of_tree) return loaded.out_of_tree && !loaded.is_same_build_as(on_disk);
    return stack != Stack::inbox && (!loaded.out_of_tree || !loaded.is_same_build_as(on_disk));
}

std::optional<std::string> mlnx_ofed_release(const DriverFacts& driver) {
    return driver.stack == Stack::mlnx_ofed ? driver.release : std::nullopt;
}

// Without RHEL's ".el9_4.x86_64", whose numbers would be compared with those of an update.
Version kernel_version(const std::string& release) { return Version(release.substr(0, release.find(".el"))); }

}  // namespace

bool has_set_up_driver(const Files& files) { return files.exists(kBootModules); }

OfedPlanner::OfedPlanner(const Host& host, Os os, PackageManager& manager, OfedSettings settings, Bundle* bundle,
                         BusyInterfaces busy)
    : host_(host),
      os_(std::move(os)),
      manager_(manager),
      settings_(std::move(settings)),
      bundle_(bundle),
      busy_(std::move(busy)) {
    if (settings_.wants_vendor_driver()) settings_.storage = find_storage_users(host_, os_.kernel);
}

Plan OfedPlanner::plan() {
    Plan plan;
    const DriverFacts& driver = driver_ = read_driver_facts(host_, os_, rdma::read_cards(host_.files));
    const bool runs_installer = needs_installer(driver);
    runs_installer_ |= runs_installer;
    disrupts_ |= runs_installer || lacks_stack(manager_, os_, settings_) || needs_build(driver);
    const InstallerRun run =
        runs_installer ? prepare_ofed_installer(host_, os_, manager_, settings_, *bundle_) : InstallerRun();
    if (runs_installer && bundle_->plan_readers(plan, manager_)) return plan;
    const bool adds_dependencies = bundle_ != nullptr && bundle_->plan_dependencies(plan, manager_, run.packages);
    const auto note = host_.files.read(note_path());
    refuse_later_format(note_path(), note.value_or(""), "ibkit driver note ");
    if (runs_installer) plan_installer(plan, driver, run.arguments);
    const bool installs =
        runs_installer || adds_dependencies || plan_packages(plan, driver) || plan_build(plan, driver);
    const bool changed = plan_files(plan) || note.has_value();
    disrupts_ = disrupts_ || (changed && can_reload_for_mismatch(driver));
    if (installs) return plan;
    if (bundle_ != nullptr) bundle_->warn_of_unused_options(plan);
    if (!plan_switch(plan, driver, changed)) plan_loading(plan, changed);
    warn_of_other_drivers(plan, driver);
    if (const auto fault = manager_.stale_index())
        plan.warnings.push_back("Part of the package index is old: " + *fault);
    return plan;
}

void OfedPlanner::note_change() const {
    host_.files.replace(note_path(), "ibkit driver note 1\n");
    RebootLedger(host_, kOfedLedger).store({});  // the next reboot has a new chance
}

Strings OfedPlanner::wanted_modules() const {
    Strings modules;
    for (const auto& family : driver_families(rdma::read_cards(host_.files))) modules.push_back(family + "_ib");
    modules.insert(modules.end(), {"ib_ipoib", "ib_umad", "ib_uverbs"});
    return modules;
}

bool OfedPlanner::plan_files(Plan& plan) const {
    if (settings_.kernel_modules)
        plan.write_file(host_.files, kBootModules, cat(kManagedHeader, join(wanted_modules(), "\n"), "\n"));
    if (settings_.dkms_hook && os_.family == OsFamily::debian) {
        plan.write_file(host_.files, kDkmsHook, cat("#!/bin/sh\n", kManagedHeader, kDkmsHookBody), 0755);
    } else if (settings_.dkms_hook) {
        plan.warnings.emplace_back("The DKMS hook is for the Debian family only, and was not installed.");
    }
    // With no header, this is the old role's file to the byte: taking over is then no reason for a reload.
    if (settings_.ipoib_enhanced &&
        plan.write_file(host_.files, kEnhancedOption,
                        cat("options ib_ipoib ipoib_enhanced=", *settings_.ipoib_enhanced ? 1 : 0, "\n"))) {
        plan.steps.back().begin_with([this] { note_change(); });
        return true;
    }
    return false;
}

bool OfedPlanner::needs_installer(const DriverFacts& driver) const {
    if (bundle_ == nullptr) return false;
    if (!bundle_->is_installed(mlnx_ofed_release(driver))) return true;
    // The modules alone already tell the release.
    if (const auto last = bundle_->receipt(); settings_.user_space && last &&
                                              has_item(last->arguments, "--kernel-only") &&
                                              !has_item(bundle_->request().installer_options, "--kernel-only")) {
        return true;
    }
    if (!settings_.kernel_modules) return false;
    const Strings arguments = bundle_->receipt().value_or(Receipt()).arguments;
    for (const auto& user : unbuilt_storage()) {
        if (user.modules && !has_item(arguments, user.modules->installer_option)) return true;
    }
    // After a boot into another kernel, only the installer can build what does not come from DKMS.
    const auto package = installed_driver(manager_);
    return !is_built_from(driver.on_disk, package) && !(package && package->name.ends_with("-dkms"));
}

void OfedPlanner::plan_installer(Plan& plan, const DriverFacts& driver, const Strings& arguments) {
    const auto install = [this, arguments] {
        bundle_->content();  // throws if the arguments were chosen without it
        note_change();
        manager_.forget_installed();
        bundle_->run_installer(arguments);
    };
    auto found = mlnx_ofed_release(driver);
    if (found && bundle_->is_installed(found)) {
        *found += needs_build(driver) ? " without all modules for " + os_.kernel : " without user space";
    }
    plan.add({"install " + bundle_->text(), "MLNX_OFED", bundle_->describe(found), bundle_->text() + "\n", install});
    predict_reboot(plan, driver, stack_bases());
    changes_driver_ = true;
}

Transaction OfedPlanner::resolve_packages() {
    try {
        Transaction transaction = resolve_stack(manager_, os_, settings_, unbuilt_storage());
        disrupts_ |= changes_stack(manager_, transaction, os_, settings_);
        return transaction;
    } catch (const MissingPrerequisite&) {
        // Without the repository, nothing shows that the installed release is the latest.
        disrupts_ |=
            settings_.upgrade && !settings_.from_bundle && (settings_.user_space || settings_.wants_vendor_driver());
        throw;
    }
}

bool OfedPlanner::plan_packages(Plan& plan, const DriverFacts& driver) {
    const Transaction transaction = resolve_packages();
    if (transaction.changes.empty()) return false;
    auto new_driver = driver_in(transaction);
    if (!new_driver && settings_.wants_vendor_driver()) {
        // After a boot into a new kernel, its headers alone make DKMS build the installed driver.
        if (const auto package = installed_driver(manager_); !is_built_from(driver.on_disk, package))
            new_driver = package;
    }
    if (new_driver) check_driver_will_work(host_, rdma::read_cards(host_.files), *new_driver, settings_);

    const auto has = [&](std::string_view part) {
        return std::ranges::any_of(transaction.changes,
                                   [&](const PackageChange& change) { return contains(change.name, part); });
    };
    const bool new_storage =
        std::ranges::any_of(all_storage_modules(), [&](const StorageModules& modules) { return has(modules.package); });
    Step step = package_step("install the packages", manager_, transaction);
    if (new_driver || new_storage) step.begin_with([this] { note_change(); });
    plan.add(step);
    changes_driver_ |= new_driver || new_storage || has(kReleasePackage);
    if (new_driver || new_storage) predict_reboot(plan, driver, new_driver ? stack_bases() : storage_bases());
    return true;
}

// For check mode, which never sees the plans that follow an install or a build.
void OfedPlanner::predict_reboot(Plan& plan, const DriverFacts& driver, const Strings& modules) const {
    const auto is_loaded = [&](const std::string& module) { return rdma::is_module_loaded(host_.files, module); };
    if (!driver.loaded || !settings_.wants_vendor_driver() || std::ranges::none_of(modules, is_loaded)) return;
    const Strings obstacles = reload_obstacles(modules);
    if (!obstacles.empty()) plan.reboot_needs.push_back(reboot_for("a new driver will be installed", obstacles));
}

Strings OfedPlanner::storage_bases() const {
    Strings bases;
    for (const auto& user : settings_.storage) {
        if (user.modules && !user.is_doubtful) bases.push_back(user.modules->base);
    }
    return bases;
}

Strings OfedPlanner::stack_bases() const {
    Strings bases = whole_stack();
    for (const auto& base : storage_bases()) bases.push_back(base);
    return bases;
}

std::vector<StorageUser> OfedPlanner::unbuilt_storage() const {
    std::vector<StorageUser> unbuilt;
    for (const auto& user : settings_.storage) {
        if (settings_.check_storage && user.modules && !user.is_doubtful &&
            !has_vendor_transport(host_, *user.modules, os_.kernel))
            unbuilt.push_back(user);
    }
    return unbuilt;
}

bool OfedPlanner::needs_build(const DriverFacts& driver) const {
    return settings_.wants_vendor_driver() &&
           (!is_built_from(driver.on_disk, installed_driver(manager_)) || !unbuilt_storage().empty());
}

bool OfedPlanner::plan_build(Plan& plan, const DriverFacts& driver) {
    if (!needs_build(driver)) return false;
    const auto package = installed_driver(manager_);
    if (package) check_driver_will_work(host_, rdma::read_cards(host_.files), *package, settings_);
    const auto build = [this, package, module = driver.module] {
        note_change();
        Output output;
        if (host_.tools.has("dkms")) {
            output = run_detached(host_, "dkms", {{"dkms", "autoinstall", "-k", os_.kernel}, std::chrono::hours(2)});
        }
        host_.tools.check({{"depmod", "-a", os_.kernel}, std::chrono::minutes(10)});
        const auto built = rdma::read_module_on_disk(host_, module, os_.kernel);
        const std::string said = output.ok() ? "" : cat(" (dkms: ", output.error_summary(), ")");
        if (is_built_from(built, package)) {
            const auto unbuilt = unbuilt_storage();
            if (unbuilt.empty()) return;
            throw Error("NVIDIA's driver is installed, but its modules for ", unbuilt[0], " are not built for the ",
                        "kernel ", os_.kernel, said, ". The host would come back from a reboot without that storage. ",
                        "Pin a version that has them for this kernel. To do without it, ", kSkipStorageCheck, ".");
        }
        const bool is_hidden = output.ok() && built && built->out_of_tree;
        throw Error("NVIDIA's driver ", package ? package->version + " " : "", "is installed, but the running kernel ",
                    os_.kernel, " has no build of its ", module, said,
                    is_hidden ? cat(": ", built->file, " is ", *built, ". Remove the package that holds that file.")
                              : ". Pin a version that supports this kernel, or use stack inbox.");
    };
    plan.add({cat("build the driver for ", os_.kernel), driver.module,
              driver.on_disk ? driver.on_disk->file + "\n" : "", "NVIDIA's driver\n", build});
    changes_driver_ = true;
    predict_reboot(plan, driver, stack_bases());
    return true;
}

std::optional<OfedPlanner::Mismatch> OfedPlanner::find_mismatch(const DriverFacts& driver) const {
    if (settings_.kernel_modules && driver.loaded && driver.on_disk &&
        is_superseded(*driver.loaded, *driver.on_disk, settings_.stack)) {
        return Mismatch{cat(*driver.on_disk, " is installed for ", os_.kernel, " but ", *driver.loaded, " is loaded"),
                        stack_bases(), !driver.loaded->out_of_tree};
    }
    // Another maker's adapter can have loaded the kernel's ib_core, on which none of NVIDIA's RDMA modules load.
    if (const auto core = rdma::read_loaded_module(host_.files, "ib_core");
        settings_.wants_vendor_driver() && core && !core->out_of_tree) {
        if (const auto ours = rdma::read_module_on_disk(host_, "ib_core", os_.kernel); ours && ours->out_of_tree) {
            return Mismatch{
                cat("NVIDIA's driver is installed for ", os_.kernel, " but the kernel's own ib_core is loaded"),
                stack_bases(), true};
        }
    }
    for (const auto& base : storage_bases()) {
        const auto loaded = rdma::read_loaded_module(host_.files, base);
        const auto on_disk = loaded ? rdma::read_module_on_disk(host_, base, os_.kernel) : std::nullopt;
        if (loaded && on_disk && is_superseded(*loaded, *on_disk, settings_.stack))
            return Mismatch{cat(on_disk->file, " is installed but another ", base, " is loaded"), {base}};
    }
    const auto enhanced = rdma::read_module_parameter(host_.files, "ib_ipoib", "ipoib_enhanced");
    if (settings_.ipoib_enhanced && enhanced && (enhanced == "1" || enhanced == "Y") != *settings_.ipoib_enhanced &&
        !rdma::ignores_ipoib_enhanced(host_)) {
        return Mismatch{cat("ib_ipoib is still loaded with ipoib_enhanced=", *enhanced), {"ib_ipoib"}};
    }
    return std::nullopt;
}

bool OfedPlanner::can_reload_for_mismatch(const DriverFacts& driver) const {
    const auto mismatch = find_mismatch(driver);
    return mismatch && reload_obstacles(mismatch->modules).empty();
}

Strings OfedPlanner::users_of(const Strings& modules) const {
    Strings users = find_module_holders(host_.files, modules);
    // The storage's modules go without a link dropping.
    if (!has_item(modules, "ib_core") && !has_item(modules, "ib_ipoib")) return users;
    for (const auto& card : rdma::read_cards(host_.files)) {
        // The GPUs' own subnet manager runs on it.
        if (card.is_nvlink_bridge && has_item(modules, "ib_core")) users.push_back(cat("the NVLink bridge ", card));
        for (const auto& interface : busy_(card)) users.push_back("the interface " + interface);
        for (const auto& function : card.functions) {
            if (rdma::read_vf_count(host_.files, function) > 0) users.push_back(cat("the VFs of ", function));
        }
    }
    return users;
}

Strings OfedPlanner::reload_obstacles(const Strings& modules) const {
    Strings obstacles = users_of(modules);
    if (!settings_.allow_reload) obstacles.emplace_back("allow_reload: false");
    return obstacles;
}

void OfedPlanner::plan_boot_image(Plan& plan, const DriverFacts& driver) const {
    const bool is_wanted =
        settings_.kernel_modules && driver.on_disk && driver.on_disk->out_of_tree == settings_.wants_vendor_driver();
    const auto holds_old_base = [&](const std::string& base) {
        const auto on_disk = rdma::read_module_on_disk(host_, base, os_.kernel);
        // A module's file has dashes for its name's underscores.
        return on_disk && on_disk->out_of_tree &&
               plan_initramfs(plan, host_, os_.kernel, replaced(base, "_", "-"), *on_disk);
    };
    const bool rebuilds =
        (is_wanted && plan_initramfs(plan, host_, os_.kernel, driver.module, *driver.on_disk)) ||
        std::ranges::any_of(storage_bases(), holds_old_base) ||
        (settings_.ipoib_enhanced && plan_initramfs_options(plan, host_, os_.kernel, "ib_ipoib", kEnhancedOption));
    if (rebuilds) plan.steps.back().begin_with([this] { RebootLedger(host_, kOfedLedger).store({}); });
}

bool OfedPlanner::plan_switch(Plan& plan, const DriverFacts& driver, bool changed) const {
    const auto mismatch = find_mismatch(driver);
    // Someone else may have installed a driver that cannot work here. The host must not be sent to reboot into it.
    if (const auto package = mismatch && mismatch->replaces_inbox ? installed_driver(manager_) : std::nullopt) {
        check_driver_will_work(host_, rdma::read_cards(host_.files), *package, settings_);
    }
    if (mismatch && has_item(mismatch->modules, "ib_core") && settings_.check_storage)
        refuse_stranded_storage(settings_.storage);
    // Listing an initramfs takes seconds, so a host that runs the right driver is spared it.
    if (changed || mismatch) plan_boot_image(plan, driver);
    if (!mismatch) return false;
    const Strings obstacles = reload_obstacles(mismatch->modules);
    if (!changed || !obstacles.empty()) plan.reboot_needs.push_back(reboot_for(mismatch->reason, obstacles));
    if (!changed) return true;

    // The note goes either way: what this attempt leaves undone is for a reboot, not for some later run.
    const auto finish = [this, modules = mismatch->modules] {
        if (reload_obstacles(modules).empty()) reload_modules(host_, modules);
        if (find_mismatch(read_driver_facts(host_, os_, rdma::read_cards(host_.files))))
            host_.files.remove(note_path());
    };
    plan.add({obstacles.empty() ? "reload the driver" : "leave the new driver for the next boot", "driver",
              mismatch->reason + "\n", obstacles.empty() ? "the installed driver is loaded\n" : "waits for a reboot\n",
              finish});
    return true;
}

void OfedPlanner::plan_loading(Plan& plan, bool changed) const {
    for (const auto& module : settings_.kernel_modules ? wanted_modules() : Strings()) {
        if (rdma::is_module_loaded(host_.files, module)) continue;
        plan.add({"load " + module, module, "not loaded\n", "loaded\n", [this, module] {
                      const Output output = host_.tools.run({{"modprobe", module}});
                      if (output.ok()) return;
                      throw Error("Cannot load ", module, " into ", os_.kernel, " (", output.error_summary(), "). ",
                                  os_.id == "ubuntu" && settings_.stack == Stack::inbox
                                      ? cat("Install linux-modules-extra-", os_.kernel, ".")
                                      : "The kernel's log (dmesg) tells why.");
                  }});
    }
    if (!changed) return;
    // openibd's start unloads the whole stack if any module or option differs from what is on disk, and fails while
    // a guest has a VF. So a stack that is in use is left without it until the next boot.
    const bool is_masked = host_.files.link_name("/etc/systemd/system/openibd.service") == "null";
    const bool starts = settings_.wants_vendor_driver() && systemd_is_running(host_.files) &&
                        has_unit(host_.files, "openibd.service") && !is_masked && users_of(whole_stack()).empty();
    plan.add({starts ? "start openibd" : "finish the driver change", "driver", "changed\n", "in use\n", [this, starts] {
                  if (starts)
                      check_detached(host_, "openibd",
                                     {{"systemctl", "start", "openibd.service"}, std::chrono::minutes(10)});
                  host_.files.remove(note_path());
              }});
}

void OfedPlanner::warn_of_other_drivers(Plan& plan, const DriverFacts& driver) const {
    if (settings_.kernel_modules && settings_.stack == Stack::inbox && driver.on_disk && driver.on_disk->out_of_tree) {
        plan.warnings.push_back(
            cat("stack is inbox, but ", driver.on_disk->file, " hides the kernel's own driver. Remove its package."));
    }
    if (!settings_.ipoib_enhanced.value_or(true) && rdma::ignores_ipoib_enhanced(host_)) {
        plan.warnings.emplace_back(
            "ipoib_enhanced is false, but this driver ignores that option, as all do from MLNX_OFED 23.07 on. "
            "Use datagram mode, or an older release such as 5.8.");
    }
    if (!settings_.wants_vendor_driver()) return;
    std::string newest = os_.kernel;
    for (const auto& kernel : host_.files.list("/lib/modules")) {
        if (host_.files.exists("/boot/vmlinuz-" + kernel) && kernel_version(kernel) > kernel_version(newest))
            newest = kernel;
    }
    if (newest == os_.kernel) return;
    if (const auto built = rdma::read_module_on_disk(host_, driver.module, newest); !built || !built->out_of_tree) {
        plan.warnings.push_back(cat("The next boot will probably use the kernel ", newest,
                                    ", for which NVIDIA's driver is not ",
                                    "built. Install that kernel's headers, or keep ", os_.kernel, " the default."));
    }
}

}  // namespace ibkit::packages
