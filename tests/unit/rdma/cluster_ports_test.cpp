#include "rdma/cards.h"
#include "rdma/slots.h"
#include "rdma/smi.h"
#include "support/support.h"

namespace ibkit::test {
namespace {
using namespace rdma;

class ClusterPorts : public testing::Test {
  public:
    void add(const std::string& name, const std::string& address, int guid, const char* model = "0x1021",
             const char* capabilities = "0xa751e848") const {
        machine.add(adapter(name, address, "0c42:a103:0000:" + hex(guid, 4), "ib" + name));
        machine.add({{cat("/sys/bus/pci/devices/", address, "/device"), model},
                     {cat("/sys/class/infiniband/", name, "/ports/1/cap_mask"), capabilities}});
    }
    Device device(size_t index) const { return read_devices(machine.files()).at(index); }
    // Each device that is read, with a + if it has a port of the cluster.
    std::string devices(const Strings& exclude = {}) const {
        Strings names;
        for (const auto& each : read_devices(machine.files(), exclude))
            names.push_back(each.name + (each.has_cluster_port() ? "+" : ""));
        return join(names, " ");
    }

    static constexpr const char* kSmDisabled = "0xa751ec48";
    TestHost machine;
};

TEST_F(ClusterPorts, OneMarkedFunctionMakesTheWholeSlotAnNvlinkBridge) {
    add("mlx5_0", "0000:05:00.0", 0x10);
    add("mlx5_1", "0000:05:00.3", 0x13);
    add("mlx5_2", "0000:41:00.0", 0x20);
    machine.add({{"/sys/bus/pci/devices/0000:05:00.3/vpd", std::string("\x82\0\0VA:SMDL=SW_MNG\0x", 19)}});
    EXPECT_EQ(devices(), "mlx5_0 mlx5_1 mlx5_2+");
    EXPECT_EQ(devices({"mlx5_1"}), "mlx5_0 mlx5_2+");
    const auto only_card = NicName::from_option("slot", "InfiniBand.Single-1");
    EXPECT_EQ(find_port_by_slot(machine.files(), read_devices(machine.files()), only_card).device.name, "mlx5_2");

    const auto driverless = read_cards(machine.files(), {});
    EXPECT_FALSE(may_have_infiniband(machine.files(), driverless.at(0), {}, {}));
    EXPECT_TRUE(may_have_infiniband(machine.files(), driverless.at(1), {}, {}));
}

TEST_F(ClusterPorts, ExclusionsAreTakenAsTypedOrRefused) {
    add("mlx5_0", "0000:03:00.0", 0x10);
    add("mlx5_1", "0000:3b:00.0", 0x20);
    add("mlx5_2", "0000:41:00.0", 0x30);
    for (const Strings& typed : std::vector<Strings>{{"mlx5_0", " mlx5_1"},
                                                     {"mlx5_0 mlx5_1\n", ""},
                                                     {"MLX5_0,mlx5_1;"},
                                                     {"mlx5_[0,1]"},
                                                     {"mlx[[:digit:]]_[!2]"},
                                                     {"03:00.0 *:3[A-C]:00.?"}})
        EXPECT_EQ(devices(typed), "mlx5_2+") << join(typed, "|");
    for (const char* typed : {"mlx5_0:1", "mlx5_0/1", "-mlx5_0", "'mlx5_0'", "mlx5_{0..1}"})
        EXPECT_TRUE(contains(refusal([&] { devices({"*", typed}); }), cat("Cannot exclude '", typed, "'"))) << typed;
}

TEST_F(ClusterPorts, OtherKindsOfRdmaDeviceHaveNone) {
    int number = 0;
    for (const char* name : {"efa_0", "hfi1_0", "mlx5_0", "roce0", "vf0"}) {
        ++number;
        add(name, cat("0000:0", number, ":00.0"), number * 16);
    }
    machine.add({{"/sys/class/infiniband/efa_0/node_type", "7: unspecified"},
                 {"/sys/bus/pci/devices/0000:02:00.0/driver", "->/sys/bus/pci/drivers/hfi1"},
                 {"/sys/class/infiniband/roce0/ports/1/link_layer", "Ethernet"},
                 {"/sys/bus/pci/devices/0000:05:00.0/physfn", "->/sys/bus/pci/devices/0000:03:00.0"}});
    EXPECT_EQ(devices(), "efa_0 hfi1_0 mlx5_0+ roce0 vf0");
    EXPECT_EQ(device(2).ports.at(0).subnet_prefix.value().text(), "0xfe80000000000000");
    EXPECT_FALSE(device(3).ports.at(0).subnet_prefix);
}

TEST_F(ClusterPorts, AnSmiDeviceIsToldByItsGuidAndNotByItsName) {
    add("a", "0000:03:00.0", 0x10, "0x1023");
    add("smi0", "0000:03:00.0", 0x10, "0x1023", kSmDisabled);
    EXPECT_EQ(devices(), "smi0+");
    EXPECT_EQ(device(0).smi_device, "a");
    EXPECT_EQ(devices({"smi0"}), "");
    EXPECT_EQ(devices({"a"}), "smi0+");
}

TEST_F(ClusterPorts, AVfWithItsPortsGuidDoesNotHideThatPort) {
    add("mlx5_0", "0000:03:00.0", 0x10);
    add("mlx5_1", "0000:03:00.1", 0x10, "0x101e", kSmDisabled);
    EXPECT_EQ(device(0).name, "mlx5_0");
    EXPECT_FALSE(device(1).smi_device || device(1).may_have_planes);
}

TEST_F(ClusterPorts, ANewSmiDeviceTakesAFreeNameAndIsMadeOnce) {
    add("mlx5_0", "0000:03:00.0", 0x10, "0x1023", kSmDisabled);
    add("mlx5_1", "0000:04:00.0", 0x20, "0x1023", kSmDisabled);
    add("smi0", "0000:03:00.0", 0x10, "0x1023");
    int requests = 0;
    const auto kernel = [&](const std::string& name, const std::string& parent) {
        EXPECT_EQ(parent, "mlx5_1");
        add(name, "0000:04:00.0", 0x20, "0x1023");
        return requests++ == 0 ? 0 : EEXIST;
    };
    const Device before = device(1);
    EXPECT_EQ(make_smi_device(machine.host(), device(0), kernel), "smi0");
    EXPECT_EQ(make_smi_device(machine.host(), before, kernel), "smi1");
    EXPECT_EQ(make_smi_device(machine.host(), before, kernel), "smi1");
    EXPECT_EQ(requests, 1);
}

TEST_F(ClusterPorts, AnSmiDeviceThatAnotherProgramJustMadeIsTaken) {
    add("mlx5_0", "0000:03:00.0", 0x10, "0x1023", kSmDisabled);
    const auto forbidden = [](const std::string&, const std::string&) { return EPERM; };
    EXPECT_TRUE(mentions(refusal([&] { make_smi_device(machine.host(), device(0), forbidden); }), {"become: true"}));
    const auto too_late = [&](const std::string&, const std::string&) {
        add("theirs", "0000:03:00.0", 0x10, "0x1023");
        return EEXIST;
    };
    EXPECT_EQ(make_smi_device(machine.host(), device(0), too_late), "theirs");
}

}  // namespace
}  // namespace ibkit::test
