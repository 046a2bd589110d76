#include "host_checks/host_check.h"

#include "support/support.h"

namespace ibkit::test {
namespace {
using namespace host_checks;
using Tree = TestHost::Tree;

constexpr const char* kPort0 = "/sys/class/infiniband/mlx5_0/ports/1/";
constexpr const char* kPort1 = "/sys/class/infiniband/mlx5_1/ports/1/";

// "error: ..." lines, or nothing.
std::string said(const HostReport& report) {
    std::string text;
    for (const auto& finding : report.findings) text += cat(name_of(finding.severity), ": ", finding.message, "\n");
    return text;
}

net::Link ipoib(const std::string& name, const Strings& addresses) {
    net::Link link{.name = name, .is_infiniband = true, .up = true, .carrier = true, .mtu = 2044, .addresses = {}};
    for (const auto& address : addresses) link.addresses.push_back(net::Address::parse(address).value());
    return link;
}

std::vector<ExpectedAddress> expected(const Strings& texts) {
    std::vector<ExpectedAddress> all;
    for (const auto& text : texts) all.push_back(ExpectedAddress::from_option("peers", text));
    return all;
}

class HostCheck : public testing::Test {
  public:
    HostCheck() {
        host.add(adapter("mlx5_0", "0000:41:00.0", "0c42:a103:00a1:b2c4", "ib0"));
        host.add(adapter("mlx5_1", "0000:81:00.0", "0c42:a103:00a1:b2c8", "ib1"));
    }

    std::string ports(const Strings& names = {}, std::optional<double> rate = {}) const {
        HostReport report;
        const auto devices = rdma::read_devices(host.files());
        const PortChoice choice = choose_ports(devices, names);
        check_port_states(report, devices, choice, [&] { return links; });
        check_port_rates(report, choice, rate);
        return said(report);
    }

    void pull_cable(const char* port) const {
        host.add({{cat(port, "state"), "1: DOWN\n"}, {cat(port, "phys_state"), "2: Polling\n"}});
    }

    TestHost host;
    std::vector<net::Link> links;
};

TEST_F(HostCheck, ActivePortsAtTheirRatePass) { EXPECT_EQ(ports({}, 200), ""); }

TEST_F(HostCheck, InitializingMeansNoSubnetManager) {
    host.add({{cat(kPort1, "state"), "2: INIT\n"}});
    EXPECT_TRUE(mentions(ports(), {"error: mlx5_1 port 1 (ib1) is Initializing", "no subnet manager"}));
}

TEST_F(HostCheck, APortWithoutCableIsASpareOnlyIfNothingWantsIt) {
    pull_cable(kPort1);
    EXPECT_TRUE(mentions(ports(), {"warning: mlx5_1", "Polling", "cable"}));
    EXPECT_EQ(ports({"ib0"}), "");
    for (const char* name : {"ib1", "mlx5_1", "mlx5_1:1", "81:00.0", "0000:81:00.0:1"})
        EXPECT_TRUE(mentions(ports({name}), {"error: mlx5_1", "Polling"})) << name;
    links = {ipoib("ib1.8001", {"10.0.0.1/24"})};
    links[0].parent = "ib1";
    EXPECT_TRUE(mentions(ports(), {"error: mlx5_1"}));
    links = {};
    pull_cable(kPort0);
    EXPECT_TRUE(mentions(ports(), {"error: mlx5_0", "error: mlx5_1"}));
}

TEST_F(HostCheck, ANameThatFitsNoPortListsThePorts) {
    EXPECT_TRUE(mentions(ports({"ib0", "mlx5_0:2"}), {"error: There is no port 'mlx5_0:2'", "mlx5_1 port 1 (ib1)"}));
}

// Field fault: Ethernet ports are taken for InfiniBand.
TEST_F(HostCheck, EthernetPortsAreLeftOut) {
    host.add({{cat(kPort1, "link_layer"), "Ethernet\n"}, {cat(kPort1, "rate"), "40 Gb/sec (4X QDR)\n"}});
    EXPECT_EQ(ports({}, 200), "");
    host.add({{cat(kPort0, "link_layer"), "Ethernet\n"}});
    EXPECT_TRUE(mentions(ports(), {"error: There is no InfiniBand port", "in Ethernet mode"}));
}

TEST_F(HostCheck, DownWithLinkUpIsNoBadCable) {
    host.add({{cat(kPort1, "state"), "1: DOWN\n"}, {cat(kPort1, "phys_state"), "5: LinkUp\n"}});
    EXPECT_TRUE(mentions(ports({"mlx5_1"}), {"error: mlx5_1", "the cable is sound", "DPU"}));
}

TEST_F(HostCheck, NeitherAnEfaNorAnNvlinkBridgeIsAnInfinibandPort) {
    host.add({{cat(kPort0, "link_layer"), "Unknown\n"}, {"/sys/class/infiniband/mlx5_1/board_id", "MT_0000001121\n"}});
    EXPECT_TRUE(mentions(ports(), {"error: There is no InfiniBand port", "not InfiniBand", "of the NVLink bridge"}));
    EXPECT_TRUE(mentions(ports({"ib0", "ib1"}), {"There is no port 'ib0'", "There is no port 'ib1'"}));
    host.add({{cat(kPort0, "link_layer"), ""}});
    EXPECT_TRUE(mentions(ports(), {"warning: mlx5_0", "link layer that cannot be read"}));
}

TEST_F(HostCheck, WhatCannotBeReadIsNotHealthy) {
    host.add({{cat(kPort1, "state"), ""}, {cat(kPort0, "rate"), ""}});
    EXPECT_TRUE(
        mentions(ports(), {"error: mlx5_1 port 1 (ib1) has a state", "warning: mlx5_0 port 1 (ib0) has a rate"}));
}

TEST_F(HostCheck, ASlowPortIsToldFromANarrowOne) {
    host.add({{cat(kPort1, "rate"), "100 Gb/sec (2X HDR)\n"}});
    EXPECT_TRUE(mentions(ports({}, 200), {"error:", "100 Gb/s (2X HDR) instead of 200", "Lanes are missing"}));
    EXPECT_EQ(ports({}, 100), "");
    host.add({{cat(kPort1, "rate"), "100 Gb/sec (4X EDR)\n"}});
    EXPECT_TRUE(mentions(ports(), {"warning: mlx5_1", "lower speed"}));
    host.add({{"/sys/class/infiniband/mlx5_1/board_id", "MT_0000000008\n"}});
    EXPECT_EQ(ports(), "");
}

TEST_F(HostCheck, ACardWithoutItsDriverIsFound) {
    const std::string function = "/sys/bus/pci/devices/0000:c1:00.0/";
    host.add(
        {{function + "vendor", "0x15b3\n"}, {function + "class", "0x020700\n"}, {"/sys/module/ib_umad/refcnt", "0"}});
    const auto modules = [&](const Strings& names, const Strings& exclude) {
        HostReport report;
        check_modules(report, host.files(), rdma::read_devices(host.files()), names, exclude);
        return said(report);
    };
    EXPECT_TRUE(
        mentions(modules({"ib_ipoib"}, {}), {"ib_ipoib is not loaded", "0000:c1:00.0 has no RDMA device: mlx5_ib"}));
    EXPECT_EQ(modules({"ib-umad"}, {"c1:00.0"}), "");
    host.add({{function + "driver", "->/sys/bus/pci/drivers/vfio-pci"}});
    EXPECT_EQ(modules({}, {}), "");
}

TEST_F(HostCheck, EachWayThatRegistrationFailsHasItsCure) {
    using Outcome = rdma::Registration::Outcome;
    const auto devices = rdma::read_devices(host.files());
    const auto after = [&](rdma::Registration result) {
        HostReport report;
        check_registration(report, choose_ports(devices, {}), [&](const std::string& /*device*/) { return result; });
        return said(report);
    };
    EXPECT_EQ(after({}), "");
    EXPECT_EQ(lines(after({Outcome::no_library})).size(), 1U);
    EXPECT_TRUE(mentions(after({Outcome::not_listed}), {"mlx5_0", "mlx5_1", "ib_uverbs"}));
    EXPECT_TRUE(mentions(after({Outcome::cannot_open, EACCES}), {"Permission denied", "/dev/infiniband"}));
    EXPECT_TRUE(mentions(after({Outcome::refused, ENOMEM}), {"ulimit -l"}));
}

TEST(HostMemoryLock, TakesUnlimitedOrKibibytes) {
    EXPECT_EQ(parse_memory_lock("Unlimited"), kUnlimited);
    EXPECT_EQ(parse_memory_lock("64"), 65536U);
    for (const char* bad : {"8G", "-1", "18446744073709551615"})
        EXPECT_TRUE(mentions(refusal([&] { parse_memory_lock(bad); }), {bad, "KiB"}));
}

TEST(HostAddresses, MustBeOnAnIpoibInterfaceThatIsUp) {
    std::vector links{ipoib("ib0", {"10.0.0.1/24", "fd00::1/64"}), ipoib("eth0", {"192.0.2.1/24"})};
    links[1].is_infiniband = false;
    const auto check = [&](const Strings& texts) {
        HostReport report;
        check_addresses(report, links, expected(texts));
        return said(report);
    };
    EXPECT_EQ(check({"10.0.0.1", "10.0.0.1/24", "FD00:0::1/64"}), "");
    EXPECT_TRUE(mentions(check({"10.0.0.1/16"}), {"10.0.0.1/24 instead of 10.0.0.1/16"}));
    EXPECT_TRUE(mentions(check({"10.0.0.2"}), {"No interface has", "ib0 (10.0.0.1/24"}));
    EXPECT_TRUE(mentions(check({"192.0.2.1"}), {"eth0, which is not an IPoIB"}));
    links[0].duplicated = {links[0].addresses[1]};
    EXPECT_TRUE(mentions(check({}), {"error: ib0 cannot use fd00::1/64", "another host"}));
    links[0].carrier = false;
    EXPECT_TRUE(mentions(check({}), {"error: ib0", "no carrier"}));
    EXPECT_TRUE(mentions(refusal([] { expected({"10.0.0.300"}); }), {"peers", "10.0.0.300"}));
}

TEST(HostPeers, ArePingedFromEveryInterfaceInTheirSubnet) {
    TestHost host;
    const std::vector links{ipoib("ib0", {"10.0.0.1/24"}), ipoib("ib1", {"10.0.0.2/24", "fd00::1/64"})};
    const auto check = [&](const Strings& peers) {
        HostReport report;
        check_peers(report, host.host().tools, links, expected(peers), std::chrono::seconds(1));
        return said(report);
    };
    EXPECT_TRUE(mentions(check({"10.0.0.9"}), {"warning:", "ping is not installed"}));
    Strings sent;
    host.add_tool("ping", [&](const Strings& argv) {
        sent.push_back(join({argv.end() - 6, argv.end()}, " "));
        return Output();
    });
    EXPECT_EQ(check({"10.0.0.1", "10.0.0.9/24", "10.0.0.9", "fd00::9", "10.7.0.9"}), "");
    EXPECT_EQ(sent, (Strings{"2016 -I ib0 -I 10.0.0.1 10.0.0.9", "2016 -I ib1 -I 10.0.0.2 10.0.0.9",
                             "1996 -I ib1 -I fd00::1 fd00::9"}));
    EXPECT_TRUE(mentions(check({"10.7.0.9"}), {"warning: No peer was tried", "10.7.0.9"}));
}

}  // namespace
}  // namespace ibkit::test
