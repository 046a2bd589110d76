#include "opensm/nvidia_host.h"

namespace ibkit::opensm {
namespace {
using test::mentions;
using test::refusal;

constexpr const char* kGuid = "0x0c42a10300a1b2c4";

Partitions parsed_partitions(const std::string& text) { return parse_partitions(text, "file").partitions; }

TEST(Partitions, BytesAndGigabitsBecomeCodes) {
    const Settings settings = settings_of(R"({"partitions": [{"pkey": "32767", "ipoib": true, "rate": 40, "mtu": 2048,
        "multicast_groups": ["ff12:401b::ffff:ffff", {"mgid": "FF12::1", "mtu": 4096, "q_key": "0x1b"}],
        "members": ["all", "ALL_SWITCHES", 883445349471269572, {"guid": "0x2c9", "membership": "limited"}]}]})");
    const std::string text = render_partitions(settings.partitions.value_or(Partitions()));
    EXPECT_EQ(text, cat(kManagedHeader, "Default=0x7fff,ipoib,rate=7,mtu=4:\n    mgid=ff12:401b::ffff:ffff\n",
                        "    mgid=ff12::1,mtu=5,Q_Key=0x001b\n    ALL=full,\n    ALL_SWITCHES=full,\n    ",
                        Guid{883445349471269572}, "=full,\n    0x00000000000002c9=limited;\n"));
    EXPECT_FALSE(parse_partitions(text, "").hazard);
    EXPECT_EQ(render_partitions(parsed_partitions(text)), text);
}

TEST(OpensmOptions, NullIsNoValue) {
    const Settings settings = settings_of(R"json({"root_guids": ["0x0c42a10300a1b2c4"], "routing_engine": ["updn"],
        "options": {"root_guid_file": "(null)", "partition_config_file": "(null)", "routing_engine": "(null)"}})json");
    EXPECT_EQ(settings.options.at("routing_engine"), "updn");
    EXPECT_TRUE(mentions(refusal([] { settings_of(R"({"options": {"root_guid_file": "null"}})"); }), {"absolute"}));
}

TEST(Partitions, BadYamlIsRefusedWithItsPlace) {
    const auto refused = [](const char* given) { return refusal([&] { settings_of(given); }); };
    EXPECT_TRUE(
        mentions(refused(R"({"partitions": [{"pkey": "1"}, {"pkey": "0x8001"}]})"), {"partitions[1]", "low 15 bits"}));
    EXPECT_TRUE(mentions(refused(R"({"partitions": [{"pkey": "0x8000"}]})"), {"pkey is 0x8000"}));
    EXPECT_TRUE(mentions(refused(R"({"partitions": [{"pkey": "1", "name": "a:ALL;b"}]})"), {"one word"}));
    EXPECT_TRUE(mentions(refused(R"({"partitions": [{"pkey": "1", "members": ["node01"]}]})"), {"node01", "The role"}));
    EXPECT_TRUE(
        mentions(refused(R"({"partitions": [{"pkey": "1", "members": ["1234567890123456"]}]})"), {"decimal or"}));
    EXPECT_TRUE(mentions(refused(R"({"partitions": [{"pkey": "1", "multicast_groups": ["ff12:401b:8002::1"]}]})"),
                         {"another partition's key"}));
}

TEST(Partitions, ThereIsAlwaysARuleForTheDefaultKey) {
    EXPECT_TRUE(contains(render_partitions(with_default_rule(parsed_partitions("a=1: ALL;"))),
                         "Default=0x7fff,ipoib:\n    ALL=full;"));
    EXPECT_EQ(with_default_rule(parsed_partitions("mine=0xffff: ALL;")).size(), 1U);
    EXPECT_TRUE(has_default_rule(parsed_partitions("Default: ALL;")));
}

TEST(Partitions, OnlyAChangedOrDroppedGroupNeedsARestart) {
    const Partitions before = parsed_partitions("a=1,ipoib:\nmgid=ff12::1\nALL;");
    const auto restarts = [&](const char* after) { return alters_existing_groups(before, parsed_partitions(after)); };
    EXPECT_FALSE(restarts("b=0x8001,ipoib,mtu=4,rate=3:\nmgid=ff12::2\nmgid=ff12:0::1\nSELF;"));
    EXPECT_FALSE(restarts("other=2,ipoib,mtu=5: ALL;"));
    EXPECT_TRUE(restarts("a=1,ipoib: ALL;"));
    EXPECT_TRUE(restarts("a=1,ipoib:\nmgid=ff12::1,sl=1\nALL;"));
}

TEST(Partitions, AnEarlierCommentCanBecomeAGroupsFlag) {
    EXPECT_TRUE(parse_partitions("a=1:\n#             mtu=5\nmgid=ff12::1\nALL;", "").hazard);
    EXPECT_FALSE(parse_partitions("a=1:\n# mtu=5\nmgid=ff12::1\nALL;", "").hazard);
}

TEST(Options, SecretsAreHiddenAlsoWhereCommentedOut) {
    EXPECT_EQ(without_secrets("m_key 0x5\n#sm_key\t7\nm_key_lookup TRUE\n"),
              "m_key ********\n#sm_key ********\nm_key_lookup TRUE\n");
}

TEST(Layout, SettingsThatWouldOverrideTheOptionsAreTakenOut) {
    EXPECT_EQ(with_assignments("#GUIDS=x\nexport GUIDS=1\nPORTS=ALL\nX=1", {{"GUIDS", ""}, {"PORTS", "a b"}}),
              "#GUIDS=x\nX=1\nPORTS=\"a b\"\n");
}

TEST_F(NvidiaHost, TurnsVirtualizationOnForVfsAndLeavesItOn) {
    EXPECT_FALSE(options_for("{}").contains("virt_enabled"));
    const OptionValues options = options_for(R"({"hosts_have_vfs": true})");
    EXPECT_EQ(options.at("virt_enabled"), "2");
    EXPECT_EQ(options.at("guid"), kGuid);

    machine.add({{"/etc/opensm/opensm.conf", render_options(options)}});
    EXPECT_EQ(options_for("{}").at("virt_enabled"), "2");
    EXPECT_EQ(options_for(R"({"options": {"virt_enabled": 1}})").at("virt_enabled"), "1");
}

TEST_F(NvidiaHost, KeepsItsPortWhenAnEarlierOneGetsALink) {
    machine.add(test::adapter("mlx5_1", "0000:81:00.0", "0c42:a103:00a1:b2c5", "ib1"));
    machine.add({{"/etc/opensm/opensm.conf", "guid 0xc42a10300a1b2c5\n"}});
    EXPECT_EQ(options_for("{}").at("guid"), "0x0c42a10300a1b2c5");
}

TEST_F(NvidiaHost, SaysSoWhenAllPortsAreEthernet) {
    machine.add({{"/sys/class/infiniband/mlx5_0/ports/1/link_layer", "Ethernet\n"}});
    EXPECT_TRUE(mentions(refusal([&] { options_for("{}"); }), {"this host has none", "mlx5_0:1 (ethernet"}));
}

TEST_F(NvidiaHost, TellsAReloadFromARestart) {
    const Build build(machine.host());
    EXPECT_EQ(build.refresh_for({{"lmc", "0x1"}, {"qos", "FALSE"}}, {{"lmc", "1"}, {"sm_priority", "0"}}),
              Refresh::none);
    EXPECT_EQ(build.refresh_for({}, {{"qos", "TRUE"}}), Refresh::reload);
    EXPECT_EQ(build.refresh_for({{"qos", "TRUE"}}, {}), Refresh::restart);
    EXPECT_EQ(build.refresh_for({}, {{"virt_enabled", "2"}}), Refresh::restart);
}

TEST_F(NvidiaHost, TwoMastersOrAScanCutShortAreFaults) {
    const Instance instance = setup_for("{}").instances.at(0);
    View view({});
    view.own_port_is_active = true;
    view.managers = {{instance.port.guid, 0, ManagerState::master, "ours"}};
    EXPECT_FALSE(fault_of(instance, view));
    view.managers.push_back({Guid{1}, 0, ManagerState::master, "theirs"});
    EXPECT_TRUE(mentions(fault_of(instance, view).value_or(""), {"several masters", "theirs"}));
    view.managers.pop_back();
    view.unfinished = {"time ran out"};
    EXPECT_TRUE(mentions(fault_of(instance, view).value_or(""), {"time ran out"}));
}

}  // namespace
}  // namespace ibkit::opensm
