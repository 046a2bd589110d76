#pragma once

#include "firmware/fabric_view.h"
#include "firmware/rollout_device.h"

namespace ibkit {
class Task;
}

// Updates the devices of one kind: a canary of each model, then batches, in an order that keeps the fabric whole.
namespace ibkit::firmware {

// What is particular to one kind of device. One device's trouble goes into its fail(); an exception ends the rollout.
class DeviceUpdater {
  public:
    DeviceUpdater() = default;
    DeviceUpdater(const DeviceUpdater&) = delete;
    DeviceUpdater& operator=(const DeviceUpdater&) = delete;
    virtual ~DeviceUpdater() = default;

    // Reads all devices and changes nothing. Each is current, planned, pending, uncovered, failed or unknown.
    virtual std::vector<RolloutDevice> read_devices(const FabricView& fabric) = 0;
    // Writes the images of these planned devices at the same time, without dropping a link, and reads them back.
    // Leaves each pending or failed; or updated, if it needs no restart.
    // Here and in restart(), one that turns out to be beyond reach is left uncovered.
    virtual void write(const RolloutBatch& batch, const FabricView& fabric) = 0;
    // Restarts these pending devices, in the order given, and waits for them. Leaves each updated or failed, with
    // `current` as read back. The rollout then waits for their links.
    virtual void restart(const RolloutBatch& batch, const FabricView& fabric) = 0;

    // If not, written devices stay pending with the message that write() or read_devices() gave them.
    virtual bool can_restart() const { return true; }
    // If not, the devices are reached some other way, and a host that cannot scan sees an empty fabric.
    virtual bool works_in_band() const { return true; }
};

// Of switches that go by their host names, those that the options do not spare. Throws on an exclusion that means
// nothing.
Strings switches_not_excluded(const Task& task, Strings switches);

// The whole of a module's run: reads the options of the doc fragment `rollout`, takes the lock, scans, and rolls out.
// Sets changed, changes, diff, versions and findings. `kind` is adapter, switch, managed_switch or cable.
// Throws, after setting those, if the rollout had to stop.
void run_rollout(Task& task, const std::string& kind, DeviceUpdater& updater);

}  // namespace ibkit::firmware
