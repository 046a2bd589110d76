#include "bringup/site.h"

namespace ibkit::bringup {
namespace {

Strings hosts_in(const Json& options) {
    Strings names;
    for (const Json& host : options.value("host_ports", Json::array())) names.push_back(host.at("host"));
    std::ranges::sort(names);
    return names;
}

const Strings kThreeHosts{"n1", "n2", "n3"};

TEST(Command, ScansGetTheHostsPortsOnlyWithAPlan) {
    Site site(3);
    site.play("bringup");
    for (const auto& scan : site.fabric_calls) EXPECT_FALSE(scan.call.options.contains("host_ports"));

    site.variables["infiniband_expected_topology"] = "plan.csv";
    site.servers.at("n2").hostname = "second";
    for (const char* playbook : {"bringup", "discover", "health"}) {
        site.play(playbook);
        for (const auto& scan : site.fabric_calls)
            EXPECT_EQ(hosts_in(scan.call.options), scan.call.options.contains("expected") ? kThreeHosts : Strings());
        const Json& second = site.fabric_calls.back().call.options.at("host_ports").at(1);
        EXPECT_EQ(second.at("hostname"), "second");
        EXPECT_EQ(second.at("ports").at(0),
                  Json({{"device", "mlx5_0"}, {"port", 1}, {"guid", site.servers.at("n2").guid}}));
    }
}

TEST(Command, RunsThatReadFewHostsGoByTheStoredPortsAndKeepThem) {
    Site site(3);
    site.groups["ib_host_manager"] = {"n1"};
    site.variables = {{"infiniband_expected_topology", "plan.csv"}, {"infiniband_health_check_hosts", false}};
    site.run_workflow();
    const Json& stored = site.servers.at("n1").last_scan;
    EXPECT_EQ(hosts_in(stored.at("options")), kThreeHosts);

    const Json before = stored;
    site.play("health");
    EXPECT_EQ(hosts_in(site.fabric_calls.back().call.options), kThreeHosts);
    EXPECT_EQ(stored, before);

    site.limit = {"n2"};
    site.play("bringup");
    EXPECT_EQ(hosts_in(stored.at("options")), kThreeHosts);

    site.servers.erase("n3");
    site.play("bringup");
    EXPECT_EQ(hosts_in(stored.at("options")), (Strings{"n1", "n2"}));
}

TEST(Command, OnlyABringUpInstallsItAndOnlyOnHostsOfTheRunThatScan) {
    Site site(3);
    site.groups["ib_host_manager"] = {"n1"};
    site.servers.at("n3").cabling = {'a', 'b'};
    for (const char* playbook : {"health", "discover"}) site.play(playbook);
    site.limit = {"n2"};
    site.play("bringup");
    site.limit = {};
    site.variables["infiniband_install_command"] = false;
    site.play("bringup");
    for (const auto& entry : site.servers) EXPECT_FALSE(entry.second.has_command);

    site.variables.erase("infiniband_install_command");
    site.play("bringup");
    for (const auto& [name, server] : site.servers) EXPECT_EQ(server.has_command, name != "n2");
    const Json& stored = site.servers.at("n3").last_scan;
    EXPECT_EQ(stored.at("options").at("one_of_several"), true);
    EXPECT_EQ(stored.at("fabrics").at(0).at("options").at("guid"), site.servers.at("n3").guid_of(1));
}

TEST(Command, ItGetsThePlanAlsoWithoutAMasterButNoKeyAndNothingThatChangesTheFabric) {
    Site site(2);
    site.has_master = false;
    site.variables["infiniband_expected_topology"] = "plan.csv";
    site.variables["infiniband_fabric_options"] = {{"m_key", "0x77aa"}, {"clear_counters", true}, {"retries", 2}};
    site.play("bringup");

    const Json& stored = site.servers.at("n1").last_scan;
    EXPECT_EQ(stored.at("options").at("retries"), 2);
    EXPECT_TRUE(stored.at("options").contains("expected"));
    EXPECT_EQ(stored.at("has_m_key"), true);
    for (const char* part : {"0x77aa", "clear_counters", "snapshot"}) EXPECT_FALSE(contains(to_text(stored), part));
}

}  // namespace
}  // namespace ibkit::bringup
