#pragma once

#include "packages/bundle.h"
#include "packages/driver_facts.h"
#include "packages/ofed_settings.h"
#include "packages/package_manager.h"
#include "system/plan.h"

namespace ibkit::packages {

// Whether a planner's steps have been taken on this host.
bool has_set_up_driver(const Files& files);

// Plans the way to an installed, loaded stack. Each plan goes as far as the host's present state shows: packages,
// then the build for this kernel, then the switch to the new driver, then the modules.
class OfedPlanner {
  public:
    // Gives the interfaces of a card that carry traffic, which a reload would cut.
    using BusyInterfaces = std::function<Strings(const rdma::Card&)>;

    // Without a bundle, the stack comes from the repositories.
    OfedPlanner(const Host& host, Os os, PackageManager& manager, OfedSettings settings, Bundle* bundle,
                BusyInterfaces busy);
    Plan plan();

    const OfedSettings& settings() const { return settings_; }
    std::optional<Version> wanted_version() const {
        return bundle_ != nullptr ? bundle_->version() : settings_.version;
    }
    // As the last plan found it.
    const DriverFacts& driver() const { return driver_; }
    // Whether any plan so far installs or builds a driver, or changes the release.
    bool changes_driver() const { return changes_driver_; }
    // Whether the run does anything for which a host is drained first. These two already count what only a later plan
    // will show, and hold also after a plan has thrown MissingPrerequisite.
    bool disrupts() const { return disrupts_; }
    bool runs_installer() const { return runs_installer_; }

  private:
    struct Mismatch {
        std::string reason;
        Strings modules;  // to reload
        bool replaces_inbox = false;
    };

    // Says whether it changes an option of the driver.
    bool plan_files(Plan& plan) const;
    bool needs_installer(const DriverFacts& driver) const;
    void plan_installer(Plan& plan, const DriverFacts& driver, const Strings& arguments);
    Transaction resolve_packages();
    bool plan_packages(Plan& plan, const DriverFacts& driver);
    bool plan_build(Plan& plan, const DriverFacts& driver);
    void predict_reboot(Plan& plan, const DriverFacts& driver, const Strings& modules) const;
    void plan_boot_image(Plan& plan, const DriverFacts& driver) const;
    bool plan_switch(Plan& plan, const DriverFacts& driver, bool changed) const;
    void plan_loading(Plan& plan, bool changed) const;
    void warn_of_other_drivers(Plan& plan, const DriverFacts& driver) const;

    std::optional<Mismatch> find_mismatch(const DriverFacts& driver) const;
    bool needs_build(const DriverFacts& driver) const;
    std::vector<StorageUser> unbuilt_storage() const;
    // The modules that a new driver replaces, without those that hold them. The first are only the storage's.
    Strings storage_bases() const;
    Strings stack_bases() const;
    bool can_reload_for_mismatch(const DriverFacts& driver) const;
    Strings users_of(const Strings& modules) const;
    Strings reload_obstacles(const Strings& modules) const;
    Strings wanted_modules() const;

    // A note on the host that the driver was changed and not yet switched to. It lets the next run finish the work
    // of a killed one, while a difference that we did not cause never leads to a reload.
    void note_change() const;
    std::string note_path() const { return host_.state_folder + "/driver-changed"; }

    const Host& host_;
    Os os_;
    PackageManager& manager_;
    OfedSettings settings_;
    Bundle* bundle_;
    BusyInterfaces busy_;
    DriverFacts driver_;
    bool changes_driver_ = false;
    bool disrupts_ = false;
    bool runs_installer_ = false;
};

inline constexpr std::string_view kOfedLedger = "ib_ofed";

}  // namespace ibkit::packages
