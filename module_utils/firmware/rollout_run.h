#pragma once

#include "firmware/restart_journal.h"
#include "firmware/rollout.h"

namespace ibkit::firmware {

struct RolloutSettings {
    bool allow_link_loss = false;
    size_t batch_size = 2;
    bool canary = true;
    double max_fail_percentage = 0;
    long fabric = 1;
};

// One rollout, from reading the devices to the last batch. Its results hold also after it has thrown.
class Rollout {
  public:
    Rollout(const Host& host, std::string kind, RolloutSettings settings, DeviceUpdater& updater, FabricView fabric);

    // Both throw if the rollout stops, or would. Predicting changes nothing.
    void predict();
    void carry_out();

    const std::vector<RolloutDevice>& devices() const { return devices_; }
    Strings changes() const;
    // A line for each device that changes.
    std::pair<std::string, std::string> diff() const;

  private:
    struct Work {
        std::optional<std::string> found;
        bool written = false, restarted = false, held = false;
    };

    void await_interrupted_restarts();
    void read_devices();
    void recall_open_restarts();
    RolloutBatch queue();
    RolloutBatch next_batch(const RolloutBatch& waiting) const;
    RolloutBatch safe_together(const RolloutBatch& candidates) const;
    void update(const RolloutBatch& batch);
    void write(const RolloutBatch& batch);
    RolloutBatch release_for_restart(const RolloutBatch& batch);
    void restart(const RolloutBatch& batch, bool canary);
    Strings partners_of(const FabricPart& part) const;
    bool hold_for_absent_partner(RolloutDevice& device);
    void hold(RolloutDevice& device, const std::string& why);
    void stop_if_due(const RolloutDevice* canary) const;
    void fold_alike_devices();
    void explain_the_rest(bool stopped);

    void store_journal() const { store_open_restarts(host_, journal_name(kind_, settings_.fabric), open_); }
    void look_again() { fabric_.emplace(fabric_.value().rescanned()); }
    const FabricView& view() const { return fabric_.value(); }
    bool restarts() const { return settings_.allow_link_loss && updater_.can_restart(); }
    bool is_unproven(const RolloutDevice& device) const { return settings_.canary && !proven_.contains(device.model); }
    void say(std::string_view doing, const RolloutBatch& batch) const;

    const Host& host_;
    std::string kind_;
    RolloutSettings settings_;
    DeviceUpdater& updater_;
    std::optional<FabricView> fabric_;
    std::vector<RolloutDevice> devices_;  // in the order in which they restart
    std::map<std::string, Work> work_;    // by id
    std::vector<OpenRestart> open_;
    Strings lost_of_other_kinds_;
    std::set<std::string> proven_;  // models
};

}  // namespace ibkit::firmware
