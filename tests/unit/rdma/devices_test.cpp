#include "rdma/cards.h"
#include "support/support.h"

namespace ibkit::test {
namespace {
using namespace rdma;

constexpr const char* kGuid = "0c42:a103:00a1:b2c4";

TEST(Devices, AHostWithoutAdaptersHasNone) { EXPECT_TRUE(read_devices(TestHost().files()).empty()); }

TEST(Devices, ReadsAnAdapterAndItsSlot) {
    const TestHost machine(adapter("ibp65s0", "0000:41:00.0", kGuid, "ib0"));
    machine.add({{"/sys/bus/pci/devices/0000:41:00.0/current_link_speed", "16.0 GT/s PCIe\n"},
                 {"/sys/bus/pci/devices/0000:41:00.0/current_link_width", "8\n"},
                 {"/sys/bus/pci/devices/0000:41:00.0/max_link_speed", "Unknown\n"}});
    const Device device = read_devices(machine.files()).at(0);
    EXPECT_EQ(device.text(), "ibp65s0 (0000:41:00.0)");
    EXPECT_EQ(device.pcie.value().speed_gts, 16.0);
    EXPECT_EQ(device.pcie.value().width, 8);
    EXPECT_EQ(device.pcie.value().max_speed_gts, std::nullopt);
    EXPECT_EQ(device.ports.at(0).guid.value().text(), "0x0c42a10300a1b2c4");
    EXPECT_EQ(device.ports.at(0).interface, "ib0");
}

TEST(Devices, APortsInterfaceIsNeverAPartitionChild) {
    const TestHost machine(adapter("mlx5_0", "0000:41:00.0", kGuid, "ib0"));
    machine.add({{"/sys/bus/pci/devices/0000:41:00.0/net/a.8001/iflink", "4"},
                 {"/sys/bus/pci/devices/0000:41:00.0/net/a.8001/ifindex", "9"}});
    EXPECT_EQ(read_devices(machine.files()).at(0).ports.at(0).interface, "ib0");
}

TEST(Devices, APortThatIsDownHasNoRate) {
    const TestHost machine(adapter("mlx5_0", "0000:41:00.0", kGuid, "ib0"));
    machine.add({{"/sys/class/infiniband/mlx5_0/ports/1/state", "1: DOWN\n"}});
    EXPECT_FALSE(read_devices(machine.files()).at(0).ports.at(0).rate);
}

TEST(Devices, TheManagementDeviceOfAMultiPlaneAdapterIsNoSecondAdapter) {
    const TestHost machine(adapter("mlx5_0", "0000:41:00.0", kGuid, "ib0"));
    machine.add(adapter("smith", "0000:c1:00.0", kGuid, "ib1"));
    machine.add(adapter("planes", "0000:41:00.0", kGuid, "ib0"));
    machine.add({{"/sys/class/infiniband/mlx5_0/ports/1/cap_mask", "0xa751ec48\n"}});
    EXPECT_EQ(list_physical_devices(read_devices(machine.files())), "mlx5_0 (0000:41:00.0), smith (0000:c1:00.0)");
}

TEST(Devices, AreExcludedByPatternOrAddress) {
    const TestHost machine(adapter("mlx5_0", "0000:41:00.0", kGuid, "ib0"));
    machine.add(adapter("mlx5_10", "0000:c1:00.0", kGuid, "ib1"));
    EXPECT_EQ(list_physical_devices(read_devices(machine.files(), {"mlx5_1?"})), "mlx5_0 (0000:41:00.0)");
    EXPECT_EQ(list_physical_devices(read_devices(machine.files(), {"41:00.0"})), "mlx5_10 (0000:c1:00.0)");
}

TEST(Cards, FunctionsWithOneSystemGuidAreOneCardAndVfsAreNone) {
    const TestHost machine(adapter("mlx5_0", "0000:41:00.0", kGuid, "ib0"));
    machine.add(adapter("mlx5_1", "0000:c1:00.0", kGuid, "ib1"));
    machine.add(adapter("mlx5_2", "0000:61:00.0", "0c42:a103:0000:0001", "ib2"));
    machine.add(adapter("mlx5_3", "0000:61:00.1", "0c42:a103:0000:0001", "ib3"));
    machine.add({{"/sys/bus/pci/devices/0000:61:00.1/physfn", "->/sys/bus/pci/devices/0000:61:00.0"}});
    const auto cards = read_cards(machine.files());
    ASSERT_EQ(cards.size(), 2);
    EXPECT_EQ(cards[0].text(), "0000:41:00.0 (mlx5_0, mlx5_1)");
    EXPECT_EQ(cards[1].text(), "0000:61:00.0 (mlx5_2)");
}

TEST(Cards, ThatAMakerGaveOneSystemGuidAreToldApartByTheirNodeGuids) {
    const TestHost machine(adapter("mlx5_0", "0000:41:00.0", kGuid, "ib0"));
    machine.add(adapter("mlx5_1", "0000:61:00.0", kGuid, "ib1"));
    machine.add(adapter("mlx5_2", "0000:c1:00.0", kGuid, "ib2"));
    machine.add({{"/sys/class/infiniband/mlx5_1/node_guid", "0c42:a103:0000:0100"},
                 {"/sys/class/infiniband/mlx5_2/node_guid", "0c42:a103:0000:0101"}});
    const auto cards = read_cards(machine.files());
    ASSERT_EQ(cards.size(), 2);
    EXPECT_EQ(cards[0].text(), "0000:41:00.0 (mlx5_0)");
    EXPECT_EQ(cards[1].text(), "0000:61:00.0 (mlx5_1, mlx5_2)");
}

TEST(Cards, AreSeenWithoutADriver) {
    const TestHost machine({{"/sys/bus/pci/devices/0000:03:00.0/vendor", "0x15b3"},
                            {"/sys/bus/pci/devices/0000:03:00.0/device", "0x1003"},
                            {"/sys/bus/pci/devices/0000:04:00.0/vendor", "0x15b3"},
                            {"/sys/bus/pci/devices/0000:04:00.0/class", "0x060400"}});
    const auto cards = read_cards(machine.files());
    ASSERT_EQ(cards.size(), 1);
    EXPECT_TRUE(cards[0].needs_mlx4());
}

TEST(Cards, OneThatIsPassedThroughHasNoInfinibandForThisHost) {
    const TestHost machine({{"/sys/bus/pci/devices/0000:03:00.0/vendor", "0x15b3"},
                            {"/sys/bus/pci/devices/0000:03:00.0/class", "0x020700"}});
    const Card card = read_cards(machine.files()).at(0);
    EXPECT_TRUE(may_have_infiniband(machine.files(), card, {}, {}));
    machine.add({{"/sys/bus/pci/devices/0000:03:00.0/driver", "->/sys/bus/pci/drivers/vfio-pci"}});
    EXPECT_FALSE(may_have_infiniband(machine.files(), card, {}, {}));
}

TEST(Identifiers, ReadTheSpellingsInUse) {
    EXPECT_EQ(Guid::parse("0x0C42A10300A1B2C4"), Guid::parse("0c:42:a1:03:00:a1:b2:c4"));
    EXPECT_EQ(Guid::parse("0c42a103"), std::nullopt);
    EXPECT_EQ(PciAddress::parse("C1:00.1").value().text(), "0000:c1:00.1");
    EXPECT_EQ(PciAddress::parse("0000:41:00.8"), std::nullopt);
}

}  // namespace
}  // namespace ibkit::test
