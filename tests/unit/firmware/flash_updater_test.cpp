#include "firmware/flash_updater.h"

#include "support/support.h"

namespace ibkit::test {
namespace {
using namespace firmware;

// One device, whose flash holds the image's version and whose query tells no running one.
class BurntDevice : public testing::Test {
  protected:
    static constexpr const char *kOld = "27.2008.2102", *kNew = "27.2008.3328";

    // Asking which switches are managed would take a port.
    struct Switches : SwitchUpdater {
        using SwitchUpdater::SwitchUpdater;
        std::vector<RolloutDevice> read_devices(const FabricView& fabric) override {
            std::vector<RolloutDevice> devices{device_at(fabric, 0)};
            assess(devices, fabric);
            return devices;
        }
    };

    BurntDevice() {
        machine.add_tool("mstflint", [](const Strings&) {
            return Output{0, cat("FW Version: ", kNew, "\nPSID: MT_0000000063\n")};
        });
        access.scan = [this](const fabric::ScanSettings&) { return scan(); };
        access.settle_timeout = std::chrono::seconds(0);
    }

    fabric::Topology scan() const {
        fabric::Topology topology;
        fabric::Node& node = topology.nodes.emplace_back();
        node.description = "node01 mlx5_0";
        node.guid = rdma::Guid{0x100};
        node.vendor_id = 0x2c9;
        node.firmware = scanned;
        node.ensure_port(1).lid = 1;
        node.ensure_port(1).state = fabric::PortState::active;
        topology.origin = fabric::PortRef{0, 1};
        topology.origin_device = "mlx5_0";
        return topology;
    }

    RolloutDevice read(DeviceUpdater& updater, std::optional<std::string> version) {
        scanned = std::move(version);
        return updater.read_devices(FabricView(access, scan())).at(0);
    }

    // Whether it counts as updated, if the scans after its reset give `version`.
    bool is_updated_by_reset(RolloutDevice device, std::optional<std::string> version) {
        scanned = std::move(version);
        switches.restart({&device}, FabricView(access, scan()));
        return device.status == UpdateStatus::updated;
    }

    TestHost machine;
    FabricAccess access;
    std::optional<std::string> scanned;
    const std::vector<Image> images{{"fw.bin", "/fw.bin", {"MT_0000000063", Version(kNew), {}}}};
    AdapterUpdater adapters{machine.host(), images, false, {}, false};
    Switches switches{machine.host(), images, false, false};
};

TEST_F(BurntDevice, AnAdapterIsPendingUntilAScanFindsItRunningTheNewVersion) {
    const RolloutDevice device = read(adapters, kOld);
    EXPECT_EQ(device.status, UpdateStatus::pending);
    EXPECT_EQ(device.current, kOld);
    EXPECT_EQ(read(adapters, std::nullopt).status, UpdateStatus::pending);
    EXPECT_EQ(read(adapters, kNew).status, UpdateStatus::current);
    EXPECT_EQ(read(adapters, std::nullopt).status, UpdateStatus::current);
}

TEST_F(BurntDevice, ASwitchThatAnotherToolBurntIsNotUpdatedByALostAnswer) {
    const RolloutDevice device = read(switches, kOld);
    EXPECT_EQ(device.status, UpdateStatus::pending);
    EXPECT_FALSE(is_updated_by_reset(device, kOld));
    EXPECT_FALSE(is_updated_by_reset(device, std::nullopt));
    EXPECT_TRUE(is_updated_by_reset(device, kNew));
}

TEST_F(BurntDevice, AnotherProductsVersionIsNoReasonForAReset) {
    EXPECT_EQ(read(switches, "0.0.0001").status, UpdateStatus::current);
}

TEST_F(BurntDevice, CheckModeWritesNoNote) {
    AdapterUpdater predicting(machine.host(), images, false, {}, true);
    EXPECT_EQ(read(predicting, kOld).status, UpdateStatus::pending);
    EXPECT_FALSE(machine.files().exists(machine.host().state_folder + "/rollout"));
}

TEST_F(BurntDevice, ARefusedDowngradeNamesThePlaybooksVariable) {
    EXPECT_TRUE(mentions(read(adapters, "27.2010.1000").message, {"infiniband_allow_downgrade"}));
}

}  // namespace
}  // namespace ibkit::test
