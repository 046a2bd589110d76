#pragma once

#include "firmware/images.h"
#include "firmware/rollout.h"

namespace ibkit::firmware {

// Burns the flash of the fabric's nodes, in band.
class FlashUpdater : public DeviceUpdater {
  public:
    void write(const RolloutBatch& batch, const FabricView& fabric) override;

  protected:
    struct Reading {
        std::optional<Firmware> firmware;
        std::string error;                // why there is none
        bool running_is_scanned = false;  // the query told none, so it is the scan's, and may equal the flash's
    };

    FlashUpdater(const Host& host, std::vector<Image> images, bool allow_downgrade, std::string needs, bool check_mode);

    RolloutDevice device_at(const FabricView& fabric, uint32_t node) const;
    // Reads the devices, and gives each its model, versions and status.
    void assess(std::vector<RolloutDevice>& devices, const FabricView& fabric) const;
    std::vector<Reading> read(const RolloutBatch& batch, const FabricView& fabric) const;

    // Some devices tell a query only what their flash holds. Such a device has a note of what it ran before, until a
    // scan finds it running the new version, or it has been seen to restart.
    std::string note_of(const RolloutDevice& device) const;
    std::optional<Version> ran_before(const RolloutDevice& device, const Firmware& firmware) const;

    const Host& host_;

  private:
    const Image* image_for(const std::string& psid) const;
    void write_note(const RolloutDevice& device, const std::string& burnt, const std::string& running) const;
    void update_note(const RolloutDevice& device, const Reading& reading) const;
    void mark_written(RolloutDevice& device, const Firmware& firmware) const;

    std::vector<Image> images_;
    bool allow_downgrade_;
    std::string needs_;
    bool check_mode_;
};

// Unmanaged switches.
class SwitchUpdater : public FlashUpdater {
  public:
    SwitchUpdater(const Host& host, std::vector<Image> images, bool allow_downgrade, bool check_mode)
        : FlashUpdater(host, std::move(images), allow_downgrade, "reset", check_mode) {}

    std::vector<RolloutDevice> read_devices(const FabricView& fabric) override;
    void restart(const RolloutBatch& batch, const FabricView& fabric) override;
};

// The cards of other hosts. Only its own host can restart one.
class AdapterUpdater : public FlashUpdater {
  public:
    // `wanted` names hosts or adapters; with none, all are meant.
    AdapterUpdater(const Host& host, std::vector<Image> images, bool allow_downgrade, Strings wanted, bool check_mode)
        : FlashUpdater(host, std::move(images), allow_downgrade, "reboot", check_mode), wanted_(std::move(wanted)) {}

    std::vector<RolloutDevice> read_devices(const FabricView& fabric) override;
    void restart(const RolloutBatch& /*batch*/, const FabricView& /*fabric*/) override {}
    bool can_restart() const override { return false; }

  private:
    Strings wanted_;
};

}  // namespace ibkit::firmware
