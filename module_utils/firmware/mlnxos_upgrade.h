#pragma once

#include "firmware/mlnxos_images.h"
#include "firmware/mlnxos_jobs.h"
#include "firmware/rollout.h"

namespace ibkit::firmware::mlnxos {

struct UpgradeRequest {
    Strings switches;
    std::vector<OsImage> hops;  // as order_hops gives them
    bool allow_downgrade = false;
    bool remove_old_images = false;
};

// Upgrades MLNX-OS. Where a switch stands is always read from the switch, so any run can finish another's work.
class OsUpdater : public DeviceUpdater {
  public:
    OsUpdater(const Host& host, const Access& access, const SwitchJobs& jobs, UpgradeRequest request)
        : host_(host), access_(access), jobs_(jobs), request_(std::move(request)) {}

    std::vector<RolloutDevice> read_devices(const FabricView& fabric) override;
    void write(const RolloutBatch& batch, const FabricView& fabric) override;
    void restart(const RolloutBatch& batch, const FabricView& fabric) override;
    bool works_in_band() const override { return false; }

  private:
    void work_on(const RolloutBatch& batch, UpdateStatus afterwards, const SwitchWork& work) const;
    void install(Session& session, const std::string& name, const OsImage& image, const FabricView& fabric) const;
    void fetch(Session& session, const Partitions& before, const OsImage& image) const;
    // Leaves in `running` what the switch came back with; nothing while that is not known.
    void reload(const std::string& name, const OsImage& image, std::string& running, const FabricView& fabric) const;

    const Host& host_;
    const Access& access_;
    const SwitchJobs& jobs_;
    UpgradeRequest request_;
};

}  // namespace ibkit::firmware::mlnxos
