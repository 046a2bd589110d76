#include "net/ipoib.h"

#include <random>

#include "net/checkpoint.h"
#include "support/fake_links.h"
#include "support/support.h"

namespace ibkit::test {
namespace {
using namespace net;

InterfaceRequest by_offset(long offset, int prefix) {
    InterfaceRequest request;
    request.selector.name = "ib0";
    request.offset = offset;
    request.prefix = prefix;
    return request;
}

std::string offset_refusal(long offset) {
    return refusal([&] { resolve_addresses(by_offset(offset, 17), Ip::parse("192.168.121.2")); });
}

TEST(Offset, IsAddedToTheDefaultAddress) {
    EXPECT_EQ(resolve_addresses(by_offset(-3064461568, 17), Ip::parse("192.168.121.2")).at(0).text(), "10.0.128.2/17");
}

TEST(Offset, MustGiveAHostAddress) {
    EXPECT_TRUE(mentions(offset_refusal(-4'000'000'000), {"192.168.121.2", "-4000000000", "outside"}));
    EXPECT_TRUE(mentions(offset_refusal(2'000'000'000), {"outside"}));
    EXPECT_TRUE(mentions(offset_refusal(-3064461570), {"10.0.128.0/17", "network address"}));
    EXPECT_TRUE(mentions(offset_refusal(-3064461570 + 32767), {"10.0.255.255/17", "broadcast address"}));
    EXPECT_TRUE(mentions(refusal([] { resolve_addresses(by_offset(1, 24), std::nullopt); }), {"no default route"}));
}

TEST(Address, SurvivesItsTextAndItsNetmask) {
    std::mt19937 random(2);
    for (int round = 0; round < 1000; ++round) {
        const Address address{Ip::from_number(random()), static_cast<int>(random() % 32 + 1)};
        EXPECT_EQ(Address::parse(address.text()), address);
        EXPECT_EQ(Address::from_fields(address.ip.text(), address.netmask().text()), address);
    }
    for (const char* bad : {"192.168.0.300/24", "10.0.0.1", "10.0.0.1/33", "10.0.0.1/255.0.255.0", "fd00::1/129"}) {
        EXPECT_EQ(Address::parse(bad), std::nullopt) << bad;
    }
}

TEST(Pkey, IsReadAsPeopleWriteIt) {
    for (const char* text : {"0x8001", "0X8001", "32769", "0x1", "1"})
        EXPECT_EQ(parse_pkey("pkey", text), 0x8001) << text;
    EXPECT_TRUE(mentions(refusal([] { parse_pkey("pkey", "8001"); }), {"Write 0x8001, or 0x9f41"}));
    EXPECT_TRUE(mentions(refusal([] { parse_pkey("pkey", "0x7fff"); }), {"default partition"}));
    for (const char* text : {"0", "0x8000", "0x10001", "-1", "storage"}) {
        EXPECT_TRUE(mentions(refusal([&] { parse_pkey("pkey", text); }), {text, "such as 0x8001"}));
    }
}

TEST(Routes, MustBeUsableFromTheInterface) {
    const auto resolve = [](const RouteRequest& route) {
        InterfaceRequest request;
        request.routes = {route};
        return resolve_routes(request, {Address::parse("10.0.0.2/24").value()}).at(0);
    };
    EXPECT_EQ(resolve({"default", "10.0.0.1", 9}).text(), "0.0.0.0/0 via 10.0.0.1 metric 9");
    EXPECT_EQ(Route::parse("10.1.0.5/32"), resolve({"10.1.0.5", {}, {}}));
    EXPECT_TRUE(mentions(refusal([&] { resolve({"10.1.0.5/16", {}, {}}); }), {"Write 10.1.0.0/16"}));
    EXPECT_TRUE(mentions(refusal([&] { resolve({"10.1.0.0/16", "10.9.0.1", {}}); }), {"10.9.0.1", "10.0.0.2/24"}));
    EXPECT_TRUE(mentions(refusal([&] { resolve({"fd00::/48", {}, {}}); }), {"needs an IPv6 address"}));
    EXPECT_TRUE(mentions(refusal([&] { resolve({"10.0.0.0/24", {}, {}}); }), {"Leave it out"}));
}

class Ipoib : public testing::Test {
  protected:
    std::vector<Target> targets() {
        const IpoibSettings settings{{request}, backend, {}, source_routing};
        managers.emplace(machine.host());
        return resolve_targets(machine.host(), links, *managers, settings, resolve_all_addresses(settings, links));
    }
    Plan plan() {
        const auto all = targets();
        return plan_ipoib(machine.host(), links, *managers, all, false);
    }

    void install(const std::string& tool, const std::string& answer = "") {
        machine.add_tool(tool, [answer](const Strings&) { return Output{0, answer}; });
    }
    void run_networkd() {
        machine.add({{"/run/systemd/netif/state", ""}});
        install("systemctl", "ActiveState=active\nExecMainStartTimestampMonotonic=1\n");
    }
    std::string chosen() {
        backend = "auto";
        return targets().at(0).backend->name();
    }
    std::string auto_refusal() {
        return refusal([&] { chosen(); });
    }

    TestHost machine{adapter("mlx5_0", "0000:41:00.0", "0c42:a103:00a1:b2c4", "ib0")};
    FakeLinks links;
    std::optional<Managers> managers;
    InterfaceRequest request = by_offset(-3064461568, 17);
    std::string backend = "ifupdown";
    bool source_routing = false;
};

TEST_F(Ipoib, ConvergesInOnePlan) {
    apply_steps(plan());
    EXPECT_EQ(texts_of(links.ib0.addresses), Strings{"10.0.128.2/17"});
    EXPECT_TRUE(links.ib0.up);
    EXPECT_TRUE(plan().steps.empty());
}

TEST_F(Ipoib, KeepsAFloatingAddressWhenItsOwnChanges) {
    apply_steps(plan());
    links.ib0.addresses.push_back(Address::parse("10.0.128.99/17").value());
    request.offset = -3064461567;
    apply_steps(plan());
    EXPECT_EQ(texts_of(links.ib0.addresses), (Strings{"10.0.128.99/17", "10.0.128.3/17"}));
}

TEST_F(Ipoib, ARunKilledAfterAnyStepIsFinishedByTheNextEvenForAnotherWish) {
    backend = "networkd";  // whose files are never read back
    source_routing = true;
    for (const auto& [name, value] : source_routing_arp()) machine.add({{"/proc/sys/net/ipv4/conf/ib0/" + name, "0"}});
    int host = 2;
    const auto wish_for_the_next = [&] {
        request.offset = request.offset.value() + 1;
        request.routes = {{cat("10.", ++host, ".0.0/16"), {}, {}}};
    };
    apply_steps(plan());
    for (size_t done = 0, steps = 1; done < steps; ++done) {
        wish_for_the_next();
        const Plan killed = plan();
        steps = killed.steps.size();
        for (size_t step = 0; step < done; ++step) killed.steps.at(step).apply();
        wish_for_the_next();
        apply_steps(plan());
        EXPECT_EQ(texts_of(links.ib0.addresses), Strings{cat("10.0.128.", host, "/17")});
        EXPECT_EQ(texts_of(links.all_rules), Strings{cat("priority 1100 from 10.0.128.", host, "/32 table 1100")});
        EXPECT_EQ(links.ib0_routes.size(), 3U);
        EXPECT_TRUE(plan().steps.empty());
    }
}

TEST_F(Ipoib, DnsServersThatAKilledRunOwedAreSetByTheNext) {
    int calls = 0;
    machine.add_tool("resolvconf", [&](const Strings&) { return ++calls, Output{}; });
    apply_steps(plan());
    request.dns = {"10.0.128.53"};
    plan().steps.at(0).apply();
    apply_steps(plan());
    EXPECT_EQ(calls, 1);
    EXPECT_TRUE(plan().steps.empty());
}

TEST_F(Ipoib, RollsBackTheFilesAndTheKernel) {
    apply_steps(plan());
    const auto file = machine.files().read("/etc/network/interfaces.d/ib0.cfg");
    request = by_offset(-3064461567, 17);
    request.mtu = 4092;
    source_routing = true;
    const auto all = targets();
    const Checkpoint checkpoint(machine.host(), links, *managers, all);
    EXPECT_NE(refusal([&] { apply_steps(plan_ipoib(machine.host(), links, *managers, all, false)); }), "");

    EXPECT_EQ(checkpoint.roll_back(false), Strings());

    EXPECT_EQ(machine.files().read("/etc/network/interfaces.d/ib0.cfg"), file);
    EXPECT_EQ(texts_of(links.ib0.addresses), Strings{"10.0.128.2/17"});
    EXPECT_TRUE(links.all_rules.empty() && links.ib0_routes.empty());
    request = by_offset(-3064461568, 17);
    source_routing = false;
    EXPECT_TRUE(plan().steps.empty());
}

TEST_F(Ipoib, AbsentLeavesTheSharedFileAsItWas) {
    const std::string by_hand = "# ours\r\nauto eth0\niface eth0 inet dhcp";
    machine.add({{"/etc/network/interfaces", by_hand}});
    apply_steps(plan());
    EXPECT_TRUE(machine.files().read("/etc/network/interfaces").value_or("").ends_with(by_hand));
    request.present = false;
    apply_steps(plan());
    EXPECT_EQ(machine.files().read("/etc/network/interfaces"), by_hand);
    EXPECT_TRUE(links.ib0.addresses.empty() && !links.ib0.up);
    EXPECT_TRUE(plan().steps.empty());
}

TEST_F(Ipoib, AutoPrefersNetplanToTheDaemonThatItRendersFor) {
    EXPECT_TRUE(mentions(auto_refusal(), {"No network manager"}));
    run_networkd();
    install("netplan");
    EXPECT_EQ(chosen(), "networkd");
    machine.add({{"/etc/netplan/50-cloud-init.yaml", "network: {ethernets: {eth0: {}, ib01: {}}}  # not ib0\n"}});
    EXPECT_EQ(chosen(), "netplan");
    machine.add({{"/etc/netplan/50-cloud-init.yaml", "network: {ethernets: {'ib0': {dhcp4: true}}}\n"}});
    EXPECT_TRUE(mentions(auto_refusal(), {"50-cloud-init.yaml", "two owners", "cloud-init writes"}));
}

TEST_F(Ipoib, AnInterfaceThatIsConfiguredByHandGetsNoSecondOwner) {
    install("ifup");
    run_networkd();
    const TestHost::Tree by_hand{{"/etc/network/more/ib", "iface ib0 inet static\n address 10.0.0.1/24\n"},
                                 {"/etc/network/more/bond", "iface bond0 inet manual\n bond_slaves ib0 ib1\n"},
                                 {"/etc/network/interfaces.d/ib0.cfg", "iface ib1 inet dhcp\n"},
                                 {"/etc/systemd/network/50-ib.network", "[Match]\nName = ib1 ib0\n"},
                                 {"/etc/systemd/network/00-all.network", "[Match]\nName=!eth*\n"}};
    machine.add({{"/etc/network/interfaces", "source-directory more\n"}});
    for (const auto& [path, content] : by_hand) {
        machine.add({{path, content}});
        EXPECT_TRUE(mentions(auto_refusal(), {path}));
        machine.files().remove(path);
    }
    EXPECT_EQ(chosen(), "ifupdown");
    machine.add({{"/etc/systemd/network/90-all.network", "[Match]\nName=ib*\n"}});
    EXPECT_EQ(chosen(), "networkd");
}

TEST_F(Ipoib, IfupdownsSourceLinesCountHoweverTheyAreWritten) {
    install("ifup");
    machine.add({{"/etc/network/interfaces", "source first ./interfaces.d/*\nsource-dir none more/\n"}});
    for (const auto& step : plan().steps) EXPECT_FALSE(step.summary.starts_with("source"));
    machine.add({{"/etc/network/more/ib", "iface ib0 inet static\n address 10.0.0.1/24\n"}});
    EXPECT_TRUE(mentions(auto_refusal(), {"/etc/network/more/ib"}));
}

TEST_F(Ipoib, NetplanTriesAFileBeforeItIsWrittenAndMayNotReloadSystemd) {
    backend = "netplan";
    machine.add_tool("netplan", [&](const Strings& argv) {
        EXPECT_EQ(machine.last_command().environment.at("SYSTEMD_OFFLINE"), "1");
        EXPECT_TRUE(
            mentions(Files(argv.at(3)).read("/etc/netplan/60-ibkit-ib0.yaml").value_or(""), {"ignore-carrier"}));
        return Output{78, "", "unknown key 'ignore-carrier'"};
    });
    EXPECT_TRUE(mentions(refusal([&] { plan(); }), {"ib0", "unknown key", "0.104"}));
    EXPECT_TRUE(machine.files().list(machine.host().cache_folder).empty());
}

TEST_F(Ipoib, ATakeOverLosesNoSettingOfTheOldFile) {
    const std::string path = "/etc/sysconfig/network-scripts/ifcfg-ib0";
    const std::string old = "DEVICE=ib0\nIPADDR=10.0.128.2\nDEFROUTE=yes\nZONE=\n#GATEWAY=10.0.128.1\nMTU=2044\n";
    backend = "ifcfg";
    for (const std::string line : {"GATEWAY=10.0.128.1", "DNS1=10.0.128.1", "ZONE=trusted", "MTU=\"1500\""}) {
        machine.add({{path, old + line}});
        EXPECT_TRUE(mentions(refusal([&] { targets(); }), {path, line}));
    }
    request.mtu = 1500;
    EXPECT_EQ(targets().size(), 1);
}

TEST_F(Ipoib, RefusesWhatABackEndCannotProvide) {
    request.dns = {"10.0.0.1", "10.0.0.2", "fd00::1"};
    install("nmcli", "stopped");
    const std::map<std::string, std::string> causes{{"ifupdown", "resolvconf"},
                                                    {"networkd", "systemd-resolved"},
                                                    {"ifcfg", "takes 2"},
                                                    {"netplan", "not installed"}};
    for (const auto& [name, cause] : causes) {
        backend = name;
        EXPECT_TRUE(mentions(refusal([&] { plan(); }), {cause}));
    }
    install("nmcli", "running");
    backend = "networkmanager";
    EXPECT_TRUE(mentions(refusal([&] { plan(); }), {"no IPv6 address", "fd00::1"}));
}

TEST_F(Ipoib, IfcfgGivesNetworkManagerItsRulesInTheProfile) {
    install("nmcli", "running");
    backend = "ifcfg";
    source_routing = true;
    const Target target = targets().at(0);
    FileSet set = target.backend->render(target.interface);
    EXPECT_EQ(set.size(), 2U);
    EXPECT_TRUE(mentions(set["/etc/sysconfig/network-scripts/ifcfg-ib0"],
                         {"ROUTING_RULE_1=\"priority 1100 from 10.0.128.2/32 table 1100\"\n"}));
    EXPECT_TRUE(mentions(set["/etc/sysconfig/network-scripts/route-ib0"], {"\n10.0.128.0/17 table 1100 dev ib0\n"}));
}

TEST_F(Ipoib, UdevDoesForNetworkScriptsWhatOnlyIfupIbDid) {
    backend = "ifcfg";
    const Target target = targets().at(0);
    Interface child{"ib0.8001"};
    child.partition = Partition{"ib0", 0x8001};
    child.mode = rdma::IpoibMode::connected;
    const std::string rules = udev_rules_path(child.name);
    EXPECT_TRUE(mentions(target.backend->render(child)[rules], {"ib0/create_child", "echo connected"}));
    Interface large{"ib0"};
    large.mtu = 4092;
    EXPECT_EQ(refusal([&] { target.backend->render(large); }), "");

    machine.files().replace("/etc/sysconfig/network-scripts/ifup-ib", "#!/bin/bash\n");
    EXPECT_FALSE(target.backend->render(child).contains(rules));
    EXPECT_TRUE(mentions(refusal([&] { target.backend->render(large); }), {"lowers it to 2044"}));
}

TEST_F(Ipoib, AFileThatNetworkManagerDoesNotLoadIsAFailureThoughNmcliExitsWithZero) {
    machine.add_tool("nmcli", [](const Strings& argv) {
        if (has_item(argv, "load")) return Output{0, "", cat("Could not load file '", argv.back(), "'\n")};
        return Output{0, "running"};
    });
    backend = "ifcfg";
    EXPECT_TRUE(mentions(refusal([&] { apply_steps(plan()); }), {"does not load", "ifcfg-ib0", "ifcfg-rh"}));
}

TEST_F(Ipoib, FailsWhenTheFabricLimitsTheMtu) {
    request.mtu = 4092;
    EXPECT_TRUE(mentions(refusal([&] { apply_steps(plan()); }), {"2044", "4092", "partition"}));
    links.largest_mtu = 4092;
    apply_steps(plan());
    EXPECT_EQ(links.ib0.mtu, 4092);
}

TEST_F(Ipoib, RefusesAnOffsetFromItsOwnAddress) {
    links.route = DefaultRoute{Ip::parse("192.168.121.2").value(), links.ib0.index};
    EXPECT_TRUE(mentions(refusal([&] { plan(); }), {"default route", "ib0"}));
}

TEST_F(Ipoib, AWrongNameIsFinalButOneThatADriverMayBringIsNot) {
    request.selector.name = "ib7";
    try {
        plan();
        FAIL();
    } catch (const Error& error) {
        EXPECT_EQ(dynamic_cast<const MissingPrerequisite*>(&error), nullptr);
        EXPECT_TRUE(mentions(error.what(), {"ib7", "ib0 (mlx5_0 port 1)"}));
    }
    links.ib0.name = "ibp65s0";
    EXPECT_THROW(plan(), MissingPrerequisite);
}

}  // namespace
}  // namespace ibkit::test
