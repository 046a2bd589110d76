#include "support/fake_links.h"
#include "support/support.h"
#include "tuning/firewall.h"
#include "tuning/mpi.h"
#include "tuning/node_descriptions.h"
#include "tuning/port_protocol.h"

namespace ibkit::test {
namespace {
using namespace tuning;

constexpr const char* kGuid = "0c42:a103:00a1:b2c4";

std::string write_defaults(const TestHost& machine) {
    const auto ports = choose_mpi_ports(machine.files(), rdma::read_devices(machine.files()), {});
    Plan plan;
    plan_mpi_defaults(plan, machine.files(), ports, {});
    for (const auto& step : plan.steps) step.apply();
    return lines(machine.files().read("/etc/ucx/ucx.conf").value()).back();
}

TEST(MpiDefaults, LeaveOutAPortWithoutACableButKeepOneThatLosesIt) {
    const TestHost machine(adapter("mlx5_0", "0000:41:00.0", kGuid, "ib0"));
    machine.add(adapter("mlx5_1", "0000:41:00.1", kGuid, "ib1"));
    const std::string state = "/sys/class/infiniband/mlx5_1/ports/1/state";
    machine.add({{state, "1: DOWN"}});
    EXPECT_EQ(write_defaults(machine), "UCX_NET_DEVICES=mlx5_0:1");
    for (const char* next : {"2: INIT", "1: DOWN"}) {
        machine.add({{state, next}});
        EXPECT_EQ(write_defaults(machine), "UCX_NET_DEVICES=mlx5_0:1,mlx5_1:1");
    }
    EXPECT_TRUE(mentions(machine.files().read("/etc/profile.d/ibkit-mpi-ports.sh").value(), {":-ib}"}));
}

TEST(PortProtocol, AFixedOneIsAcceptedOnlyIfItIsTheWantedOne) {
    TestHost machine(adapter("mlx5_0", "0000:41:00.0", kGuid, "ib0"));
    std::string error_text = "-E- The Device doesn't support LINK_TYPE_P1 parameter";
    machine.add_tool("mstconfig", [&](const Strings&) { return Output{3, error_text}; });
    FakeLinks links;
    ProtocolSwitcher switcher(machine.host(), links, {});
    ProtocolWish wish{"port_protocols[0]", rdma::PciAddress::parse("41:00.0").value()};
    EXPECT_TRUE(switcher.plan({wish}).steps.empty());
    wish.protocol = rdma::LinkLayer::ethernet;
    EXPECT_TRUE(mentions(refusal([&] { switcher.plan({wish}); }), {"cannot be switched to Ethernet"}));
    wish.protocol = rdma::LinkLayer::infiniband;
    error_text = "-E- Failed to open the device";
    EXPECT_TRUE(mentions(refusal([&] { switcher.plan({wish}); }), {"Failed to open"}));
}

TEST(NodeDescription, HasTheShortHostNameAndAlwaysTheDevice) {
    EXPECT_EQ(node_description("gpu-041.example.com", "mlx5_2"), "gpu-041 mlx5_2");
    EXPECT_EQ(node_description(std::string(64, 'n'), "mlx5_2"), std::string(56, 'n') + " mlx5_2");
}

TEST(PortRanges, AreReadAsTyped) {
    EXPECT_EQ(PortRange::parse(" 18515 - 18520/TCP").value().text(), "18515-18520/tcp");
    for (const char* text : {"", "80", "0/tcp", "65536/tcp", "2-1/udp", "1-2-3/tcp", "80/icmp"}) {
        EXPECT_FALSE(PortRange::parse(text)) << text;
    }
}

}  // namespace
}  // namespace ibkit::test
