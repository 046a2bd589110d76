#include "bringup/site.h"

namespace ibkit::bringup {
namespace {
using test::mentions;

// One word for each of n1, n2 and so on, with a letter for each of its ports.
void cable(Site& site, const std::string& cabling) {
    size_t number = 0;
    for (const auto& word : words(cabling)) site.servers.at(cat("n", ++number)).cabling = {word.begin(), word.end()};
}

// Such as "a:n1 b:n3", of the calls that are no trial or probe.
std::string ways_of(const Site& site, const std::string& module = "ib_fabric") {
    Strings ways;
    for (const auto& one : site.fabric_calls) {
        if (one.call.label == module && !one.call.dry) ways.push_back(cat(std::string(1, one.fabric), ":", one.host));
    }
    return join(ways, " ");
}

const Site::FabricCall& last_on(const Site& site, char fabric, const std::string& module = "ib_fabric") {
    for (auto one = site.fabric_calls.rbegin(); one != site.fabric_calls.rend(); ++one) {
        if (one->fabric == fabric && one->call.label == module && !one->call.dry) return *one;
    }
    throw Error("No call of ", module, " on that fabric");
}

Strings own_checks(const Site& site) {
    Strings checks;
    for (const Finding& finding : site.record("", "health").data.findings) checks.push_back(finding.check);
    return checks;
}

Json an_error(const char* check) {
    return {{"findings", {{{"check", check}, {"severity", "error"}, {"message", "bad"}}}}};
}

TEST(Fabrics, EachIsScannedFromTheManagerHostOrElseFromAHostOnIt) {
    Site site(4);
    cable(site, "aab aab c bc");
    site.play("health");
    EXPECT_EQ(ways_of(site), "a:n1 b:n1 c:n3");
    EXPECT_FALSE(site.failed) << site.output;
    EXPECT_TRUE(
        mentions(site.output, {"Fabric 1, from n1 mlx5_0", "Fabric 2, from n1 mlx5_2", "Fabric 3, from n3 mlx5_0"}));

    site.scan_results['c'] = an_error("link_degraded");
    site.play("health");
    EXPECT_TRUE(site.failed && mentions(site.output, {"error: Fabric 3: bad"}));
}

TEST(Fabrics, OneCostsOneScan) {
    Site site(3);
    site.play("health");
    EXPECT_EQ(site.fabric_calls.size(), 1);
    EXPECT_TRUE(site.record("", "health").scans.empty());

    Site rails(3);
    cable(rails, "aaa aaa aaa");
    rails.play("health");
    rails.play("health");
    EXPECT_EQ(rails.fabric_calls.size(), 1);
}

TEST(Fabrics, DiscoverFindsANewOneThatNoManagerIsOn) {
    Site site(3);
    site.groups["ib_host_manager"] = {"n1"};
    site.play("discover");
    cable(site, "a ab ab");
    site.play("discover");
    EXPECT_EQ(ways_of(site), "a:n1 b:n2");
}

TEST(Fabrics, NoHostInMaintenanceOrOutsideTheLimitScans) {
    Site site(4);
    cable(site, "a ab ab ab");
    site.variables["infiniband_maintenance"] = "n2";
    site.limit = {"n1", "n2", "n4"};
    site.play("health");
    EXPECT_EQ(ways_of(site), "a:n1 b:n4");
}

TEST(Fabrics, ANamedPortConfinesTheRunToItsFabricAndItsOwnBaseline) {
    Site site(2);
    cable(site, "ab ab");
    site.variables["infiniband_fabric_options"] = {{"device", "mlx5_1"}};
    site.play("health");
    EXPECT_EQ(site.fabric_calls.size(), 1);
    EXPECT_EQ(last_on(site, 'b').call.options["since"], "/var/lib/ibkit/fabric_mlx5_1/fabric.json");
    EXPECT_FALSE(site.failed) << site.output;
}

TEST(Fabrics, ExcludedDevicesArePassedOn) {
    Site site(1);
    site.servers["n1"].variables["infiniband_exclude_devices"] = {"mlx5_7"};
    site.play("health");
    EXPECT_EQ(site.options["ib_fabric"]["exclude"], Json({"mlx5_7"}));
}

TEST(Fabrics, EachKeepsItsBaselineWhoeverScansIt) {
    Site site(3);
    cable(site, "ab ab b");
    site.play("health");
    const Strings of_a{site.servers["n1"].guid, site.servers["n2"].guid};
    cable(site, "-b ab b");
    site.play("health");
    EXPECT_EQ(ways_of(site), "a:n2 b:n1");
    EXPECT_EQ(last_on(site, 'a').baseline, of_a);
    EXPECT_EQ(last_on(site, 'b').baseline.size(), 3);
    cable(site, "ab ab b");
    site.play("health");
    EXPECT_EQ(last_on(site, 'a').baseline, Strings{of_a[1]});
}

TEST(Fabrics, TheBaselineOfTheOneFabricThatWasScannedSoFarStillCounts) {
    Site site(2);
    cable(site, "ab ab");
    const Strings of_b{site.servers["n1"].guid_of(1), site.servers["n2"].guid_of(1)};
    site.servers["n1"].snapshots["/var/lib/ibkit/fabric/fabric.json"] = of_b;
    site.play("health");
    EXPECT_EQ(last_on(site, 'b').baseline, of_b);
    EXPECT_EQ(last_on(site, 'a').baseline, Strings());
}

TEST(Fabrics, PortsThatNoScanReachesAreOneFindingAndTheirHostsStayDrained) {
    Site site(7);
    cable(site, "a a ab ab ab ab ab");
    for (const char* name : {"n3", "n4", "n5", "n6", "n7"}) site.servers[name].cannot_scan = true;
    site.play("bringup");
    EXPECT_EQ(own_checks(site), Strings{"ports_unreached"});
    EXPECT_TRUE(mentions(site.output, {"No scan reached 5 ports with a link (mlx5_1 of n[3-7])", "libibumad"}));
    EXPECT_EQ(site.done_to("n2"), "check drain load resume");
    EXPECT_EQ(site.done_to("n7"), "check drain load");
    EXPECT_EQ(std::ranges::count(site.fabric_calls, "n6", &Site::FabricCall::host), 0);
}

TEST(Fabrics, AnotherHostScansIfTheFirstCannot) {
    Site site(3);
    cable(site, "a b b");
    site.servers["n2"].cannot_scan = true;
    site.play("health");
    EXPECT_EQ(ways_of(site), "a:n1 b:n3");
    EXPECT_FALSE(site.failed) << site.output;
}

TEST(Fabrics, AScanWithMoreErrorsThanItListsClearsNobodyOnItsFabric) {
    Site site(3);
    cable(site, "a a ab");
    (site.scan_results['b'] = an_error("link_degraded"))["finding_count"] = 300;
    site.play("bringup");
    EXPECT_EQ(site.done_to("n2"), "check drain load resume");
    EXPECT_EQ(site.done_to("n3"), "check drain load");
}

TEST(Fabrics, WhatAnUnfinishedScanMissedIsNoFurtherFabric) {
    Site site(2);
    cable(site, "a b");
    site.scan_results['a'] = an_error("scan_unfinished");
    site.play("health");
    EXPECT_EQ(site.fabric_calls.size(), 1);
    EXPECT_TRUE(site.failed && mentions(site.output, {"Not checked: mlx5_0 of n2"}));
}

TEST(Fabrics, TheirNumberIsBounded) {
    Site site(20);
    cable(site, "a b c d e f g h i j k l m n o p q r s t");
    site.play("health");
    EXPECT_EQ(site.record("", "health").scans.size(), 16);
    EXPECT_EQ(own_checks(site), Strings{"ports_unreached"});
}

TEST(Fabrics, OneWithoutAMasterFailsTheRunAndHaltsNoOther) {
    Site site(3);
    cable(site, "a a ab");
    site.masterless = {'b'};
    site.variables["switch_fw_image_url"] = "http://image";
    site.play("bringup");
    EXPECT_TRUE(site.failed &&
                mentions(site.output, {"Fabric 2: No master.", "on fabric 2: it has no subnet manager"}));
    EXPECT_EQ(ways_of(site, "ib_switch_fw"), "a:n1");
    EXPECT_EQ(site.done_to("n2"), "check drain load resume");
    EXPECT_EQ(site.done_to("n3"), "check drain load");
}

TEST(Fabrics, OurManagersAreExpectedOnlyWhereTheyServe) {
    Site site(2);
    cable(site, "ab ab");
    site.groups["ib_subnet_managers"] = {"n1"};
    site.play("health");
    EXPECT_EQ(last_on(site, 'a').call.options["managers"].size(), 1);
    EXPECT_EQ(last_on(site, 'b').call.options["managers"].size(), 0);
}

TEST(Fabrics, AManagerThatCannotBeReadIsExpectedByItsRememberedPorts) {
    for (const bool is_resting : {true, false}) {
        Site site(2);
        cable(site, "ab ab");
        site.groups["ib_subnet_managers"] = {"n1", "n2"};
        site.servers["n1"].manager_state = "master";
        site.servers["n2"].manager_state = "standby";
        site.play("health");
        const Json both = last_on(site, 'a').call.options["managers"];
        ASSERT_EQ(both.size(), 2);
        site.servers["n2"].is_unreachable = true;
        if (is_resting) site.variables["infiniband_maintenance"] = "n2";
        site.play("health");
        EXPECT_EQ(last_on(site, 'a').call.options["managers"], both);
        EXPECT_EQ(last_on(site, 'b').call.options["managers"], Json::array());
        EXPECT_FALSE(contains(site.output, "subnet managers run")) << site.output;
    }
}

TEST(Fabrics, TheManagersAreListedAsNotCheckedIfAnyMasterWouldPass) {
    Site site(2);
    site.groups = {{"ib_host_manager", {"n1"}}, {"ib_subnet_managers", {"n2"}}};
    const auto night_without_n2 = [&] {
        site.variables["infiniband_maintenance"] = "n2";
        site.play("health");
        site.variables.erase("infiniband_maintenance");
        EXPECT_FALSE(site.failed);
        return site.output;
    };
    EXPECT_TRUE(
        mentions(night_without_n2(), {"Not checked: which subnet managers run (the ports of n2 are not known)"}));
    site.play("health");
    site.servers["n2"].has_link = false;
    EXPECT_TRUE(mentions(night_without_n2(), {"Not checked: which subnet managers run (no host of"}));
}

TEST(Fabrics, AManagerThatIsOnNoneIsMissed) {
    Site site(2);
    cable(site, "- a");
    site.groups["ib_subnet_managers"] = {"n1"};
    site.play("health");
    EXPECT_EQ(own_checks(site), Strings{"manager_missing"});
    EXPECT_TRUE(site.failed);
}

TEST(Fabrics, APartThatIsCutOffIsOneFindingAndNoNewFabric) {
    Site site(5);
    site.play("health");
    cable(site, "a a a x x");
    site.play("health");
    EXPECT_EQ(ways_of(site), "a:n1");
    EXPECT_TRUE(mentions(site.output, {"(mlx5_0 of n[4-5]): they are cut off from the rest of fabric 1"}));
    cable(site, "a a a a a");
    site.play("health");
    EXPECT_FALSE(site.failed) << site.output;
}

TEST(Fabrics, OneThatIsGoneStaysAFindingUntilThatIsAccepted) {
    Site site(2);
    cable(site, "ab ab");
    site.play("health");
    cable(site, "a- a-");
    for (int night = 0; night < 2; ++night) {
        site.play("health");
        EXPECT_EQ(own_checks(site), Strings{"fabric_gone"});
    }
    site.variables["infiniband_accept_removed"] = "fabric-2";
    site.play("health");
    site.variables.erase("infiniband_accept_removed");
    site.play("health");
    EXPECT_FALSE(site.failed) << site.output;
}

TEST(Fabrics, APartOfThePlanThatNoScanFindsIsOneFinding) {
    Site site(2);
    cable(site, "ab ab");
    for (const char fabric : {'a', 'b'}) {
        for (const char part : {'a', 'b', 'c'})
            site.scan_results[fabric]["plan_parts"].push_back(
                {{"name", std::string(3, part)}, {"found", part == fabric}});
        site.scan_results[fabric]["unused_acknowledgements"] = {fabric == 'a' ? 0 : 1, 2};
    }
    site.variables["infiniband_acknowledged"] = {{{"node", "x"}}, {{"node", "y"}}, {{"node", "z"}}};
    site.play("health");
    EXPECT_EQ(own_checks(site), Strings{"plan_part_missing"});
    EXPECT_TRUE(mentions(site.output, {"The plan has ccc", "acknowledged[2] covers no finding"}));
    EXPECT_FALSE(contains(site.output, "acknowledged[0]") || contains(site.output, "acknowledged[1]"));
}

TEST(Fabrics, TheMeasurementsGetTheRoutesAndTheEngineOfEach) {
    Site site(3);
    cable(site, "a a b");
    site.servers["n2"].routing_engine = "ftree";
    site.variables["infiniband_other_routing_engine"] = "ar_updn";
    site.play("verify");
    const std::string folder = "/site/infiniband-report/performance";
    EXPECT_EQ(site.options["first ib_perf_plan"]["fabrics"],
              Json({{{"snapshot", folder + "/routes.json"}, {"routing_engine", "ftree"}},
                    {{"snapshot", folder + "/fabric-2/routes.json"}, {"routing_engine", "ar_updn"}}}));
}

TEST(Fabrics, OnlyALimitForLinkDownsReplacesThatOfTheScanAfterTheLoad) {
    const auto limits_with = [](const Json& own) {
        Site site(2);
        site.variables["infiniband_fabric_options"] = {{"counter_limits", own}};
        site.outcomes["ib_perf_plan"] = {
            {"finished", true}, {"wants_counters", true}, {"judgement", {{"verdict", "pass"}}}};
        site.play("verify");
        return last_on(site, 'a').call.options["counter_limits"];
    };
    const Json none{{"counter", "link_downed"}, {"growth", 0}}, some{{"counter", "link_downed"}, {"growth", 3}};
    const Json other{{"counter", "symbol_error"}, {"growth", 5}};
    EXPECT_EQ(limits_with(nullptr), Json::array({none}));
    EXPECT_EQ(limits_with(Json::array({other})), Json::array({other, none}));
    EXPECT_EQ(limits_with(Json::array({other, some})), Json::array({other, some}));
}

TEST(Fabrics, TheWorkflowCoversAll) {
    Site site(3);
    cable(site, "a ab b");
    site.groups["ib_host_manager"] = {"n1"};
    site.scan_results['b'] = an_error("link_degraded");
    site.run_workflow([&](const std::string& job) {
        if (job != "report") site.own_snapshots.clear();
    });
    EXPECT_TRUE(site.failed && mentions(site.output, {"Fabric 2, from n2 mlx5_1", "error: Fabric 2: bad"}));
    EXPECT_EQ(last_on(site, 'b').baseline.size(), 2);
    EXPECT_TRUE(site.own_snapshots.contains("/site/infiniband-report/fabric-2/fabric.json"));
}

TEST(Fabrics, LinksThatTheRunRestartedAreNoFlaps) {
    Site site(2);
    const auto restarts = [&] {
        site.play("bringup");
        Strings kinds;
        for (const auto& one : site.fabric_calls) {
            if (one.call.options.contains("links_restarted")) kinds.push_back(one.call.options["links_restarted"]);
        }
        return join(kinds, " ");
    };
    EXPECT_EQ(restarts(), "");
    site.servers["n2"].old_driver = site.old_switch = true;
    site.variables["switch_fw_image_url"] = "http://image";
    EXPECT_EQ(restarts(), "hosts");  // the switch is only written
    site.variables["infiniband_allow_link_loss"] = true;
    EXPECT_EQ(restarts(), "all");
}

TEST(Fabrics, PartialRunsAddToTheWholeClustersHistoryAndAStandInToNone) {
    Site site(3);
    cable(site, "a ab ab");
    site.groups["ib_host_manager"] = {"n1"};
    const auto history_of = [&](char fabric) { return last_on(site, fabric).call.options.value("history", ""); };
    for (const Strings& limit : {Strings(), Strings{"n2", "n3"}}) {
        site.limit = limit;
        site.play("health");
        EXPECT_EQ(history_of('a'), "/var/lib/ibkit/fabric/history");
        EXPECT_EQ(history_of('b'), "/var/cache/ibkit/scans/fabric-2/history");
    }
    site.limit.clear();
    site.servers["n1"].is_unreachable = true;
    site.play("health");
    EXPECT_EQ(history_of('a') + history_of('b'), "");
}

TEST(Fabrics, AProbeThatDoesNotFinishHidesNoFurtherOne) {
    Site site(2);
    cable(site, "ab ab");
    site.hiccups = {'a'};
    site.scan_results['b'] = an_error("link_degraded");
    site.play("health");
    EXPECT_EQ(ways_of(site), "a:n1 b:n1");
    EXPECT_TRUE(site.failed && mentions(site.output, {"error: Fabric 2: bad"}));
}

TEST(Fabrics, TheNumberStaysWithTheLargerPartWhenTheManagerHostIsCutOff) {
    Site site(5);
    site.play("health");
    cable(site, "x x a a a");
    site.play("health");
    EXPECT_EQ(last_on(site, 'a').call.options["since"], "/var/cache/ibkit/scans/fabric.json");
    EXPECT_TRUE(mentions(site.output, {"(mlx5_0 of n[1-2]): they are cut off from the rest of fabric 1"}));

    cable(site, "a a a a a");
    site.play("health");
    cable(site, "a a - - -");
    site.play("health");
    EXPECT_EQ(ways_of(site), "a:n1");  // a second scan would miss what the counters showed the first
}

TEST(Fabrics, OurKeyGoesOntoAFurtherOneOnlyIfThatWantsIt) {
    Site site(2);
    cable(site, "abc abc");
    site.locked = {'c'};
    site.variables.update({{"infiniband_opensm_options", {{"m_key", "0x5"}}},
                           {"switch_fw_image_url", "http://image"},
                           {"infiniband_firmware_fabrics", {"all"}}});
    for (const char* playbook : {"health", "firmware"}) {
        site.play(playbook);
        EXPECT_FALSE(site.failed) << site.output;
        for (const auto& one : site.fabric_calls) {
            if (one.fabric == 'c' && one.call.dry) continue;
            EXPECT_EQ(one.call.options.contains("m_key"), one.fabric != 'b') << playbook << one.fabric;
        }
    }
    EXPECT_EQ(ways_of(site, "ib_switch_fw"), "a:n1 b:n1 c:n1");
}

TEST(Fabrics, TheSecondHalfOfASocketDirectCardIsNone) {
    Site site(2);
    cable(site, "av aw");
    for (auto& entry : site.servers) entry.second.is_socket_direct = true;
    site.play("health");
    EXPECT_FALSE(site.failed) << site.output;
    for (const auto& one : site.fabric_calls) EXPECT_EQ(one.fabric, 'a');
}

TEST(Fabrics, APartialRunStartsFromTheWholeClustersLastScan) {
    Site site(3);
    site.limit = {"n1", "n2"};
    site.play("health");
    cable(site, "a a -");
    site.limit.clear();
    site.play("health");
    site.limit = {"n1", "n2"};
    site.play("health");
    EXPECT_EQ(last_on(site, 'a').baseline.size(), 2);
}

TEST(FabricsFirmware, AFurtherOneGetsItOnlyWithOurMasterOrOnRequest) {
    Site site(3);
    cable(site, "ab ab c");
    site.servers["n3"].routing_engine = "ftree";
    site.variables.update({{"switch_fw_image_url", "http://image"}, {"infiniband_in_band_adapters", true}});
    site.play("bringup");
    EXPECT_EQ(ways_of(site, "ib_switch_fw"), "a:n1 c:n3");
    EXPECT_EQ(ways_of(site, "ib_hca_fw"), "a:n1 c:n3");
    EXPECT_TRUE(mentions(site.output, {"switch firmware on fabric 2", "add 2 to infiniband_firmware_fabrics"}));

    site.variables["infiniband_firmware_fabrics"] = {2};
    site.play("firmware");
    EXPECT_EQ(ways_of(site, "ib_switch_fw"), "a:n1 b:n1 c:n3");

    site.variables["infiniband_firmware_fabrics"] = {"storage"};
    site.play("firmware");
    EXPECT_TRUE(site.failed && mentions(site.output, {"infiniband_firmware_fabrics has 'storage'"}));
}

// Its rollout on fabric b stops.
void stop_on_second_fabric(Site& site) {
    site.variables.update({{"switch_fw_image_url", "http://image"}, {"infiniband_firmware_fabrics", {"all"}}});
    site.fatal_fabric = 'b';
    site.play("firmware");
    site.fatal_fabric = ' ';
    EXPECT_TRUE(site.failed);
}

TEST(FabricsFirmware, WholeAndPartialRunsKnowOfEachOthersStops) {
    for (const bool is_first_partial : {true, false}) {
        Site site(4);
        const Strings some{"n1", "n2", "n3"};
        cable(site, "a b b a");
        site.limit = is_first_partial ? some : Strings();
        stop_on_second_fabric(site);
        site.limit = is_first_partial ? Strings() : some;
        cable(site, "a - b a");
        site.play("firmware");
        EXPECT_EQ(ways_of(site, "ib_switch_fw"), "");

        cable(site, "a b b a");
        site.play("firmware");
        site.limit = is_first_partial ? some : Strings();
        cable(site, "a - b a");
        site.play("firmware");
        EXPECT_EQ(ways_of(site, "ib_switch_fw"), "a:n1 b:n3");
    }
}

TEST(FabricsFirmware, ANamedPortHasItsFabricsNumberAndBurner) {
    Site site(2);
    cable(site, "ab ab");
    stop_on_second_fabric(site);
    site.variables["infiniband_fabric_options"] = {{"device", "mlx5_1"}};
    site.play("firmware");
    EXPECT_EQ(last_on(site, 'b', "ib_switch_fw").call.options["fabric"], 2);

    Site other(2);
    cable(other, "a- ab");
    stop_on_second_fabric(other);
    cable(other, "ab ab");
    other.play("health");
    other.variables["infiniband_fabric_options"] = {{"device", "mlx5_1"}};
    other.play("firmware");
    EXPECT_EQ(ways_of(other, "ib_switch_fw"), "");
    EXPECT_TRUE(mentions(other.output, {"n2 cannot reach fabric 2", "Name no port"}));
}

TEST(FabricsFirmware, ABurnerGoesFirstOnlyOnItsOwn) {
    Site site(2);
    cable(site, "a ab");
    stop_on_second_fabric(site);
    site.play("firmware");
    EXPECT_EQ(ways_of(site, "ib_switch_fw"), "a:n1 b:n2");
    EXPECT_FALSE(site.failed) << site.output;
}

TEST(FabricsFirmware, AFailureStopsTheLaterFabricsAndNoOtherHostCarriesOn) {
    Site site(4);
    cable(site, "a b b c");
    site.variables.update({{"switch_fw_image_url", "http://image"}, {"infiniband_firmware_fabrics", {"all"}}});
    site.fatal_fabric = 'b';
    site.play("firmware");
    EXPECT_EQ(ways_of(site, "ib_switch_fw"), "a:n1 b:n2");
    EXPECT_EQ(last_on(site, 'b', "ib_switch_fw").call.options["fabric"], 2);
    EXPECT_TRUE(site.failed && mentions(site.output, {"on fabric 3: the flow stopped before it"}));

    cable(site, "a - b c");  // its leaf is the switch that has died
    site.play("firmware");
    EXPECT_EQ(ways_of(site, "ib_switch_fw"), "");
    EXPECT_TRUE(site.failed && mentions(site.output, {"n2 cannot reach fabric 2"}));

    site.fatal_fabric = ' ';
    site.variables["infiniband_maintenance"] = "n2";
    site.play("firmware");
    EXPECT_EQ(ways_of(site, "ib_switch_fw"), "a:n1 b:n3 c:n4");
}

TEST(FabricsFirmware, NoOtherHostCarriesOnForAManagerHostThatHasLostItsLink) {
    Site site(2);
    cable(site, "- a");
    site.variables["switch_fw_image_url"] = "http://image";
    site.play("firmware");
    EXPECT_EQ(ways_of(site, "ib_switch_fw"), "");
    EXPECT_TRUE(site.failed);
}

TEST(FabricsFirmware, NamedDevicesGoToTheFabricThatHasThem) {
    Site site(2);
    cable(site, "a b");
    site.names_on = {{'a', {"sw1", "old"}}, {'b', {"sw2", "guest"}}};
    site.variables.update({{"infiniband_in_band_adapters", {"guest"}},
                           {"infiniband_rollout_options", {{"exclude", {"old"}}}},
                           {"mlnxos_image_url", "http://image"},
                           {"mlnxos_switch_hostname", "sw[1-2]"},
                           {"mlnxos_switch_password", "secret"}});
    site.play("firmware");
    EXPECT_EQ(ways_of(site, "ib_hca_fw"), "b:n2");
    EXPECT_EQ(last_on(site, 'a', "ib_mlnxos").call.options["maintenance"], Json({"sw2"}));
    EXPECT_EQ(last_on(site, 'b', "ib_mlnxos").call.options["maintenance"], Json({"sw1"}));
    EXPECT_EQ(last_on(site, 'a', "ib_mlnxos").call.options["exclude"], Json({"old"}));
    EXPECT_EQ(last_on(site, 'b', "ib_mlnxos").call.options["exclude"], Json::array());

    site.names_on['b'].emplace_back("sw1");
    site.play("firmware");
    EXPECT_EQ(ways_of(site, "ib_mlnxos"), "");
    EXPECT_TRUE(mentions(site.output, {"Several fabrics have a switch sw1"}));
}

TEST(StandIn, ItScansAgainstTheControllersCopyAndLeavesTheManagersBaseline) {
    Site site(3);
    cable(site, "ab ba ab");
    site.groups["ib_host_manager"] = {"n1"};
    site.play("health");
    const Strings of_a = site.servers["n1"].snapshots.at("/var/lib/ibkit/fabric/fabric.json");

    site.servers["n1"].is_unreachable = true;
    site.servers["n1"].has_link = false;
    site.play("health");
    EXPECT_EQ(ways_of(site), "a:n2 b:n2");
    EXPECT_EQ(last_on(site, 'a').baseline, of_a);
    EXPECT_TRUE(mentions(site.output, {"findings: 1)", "n1 was unreachable"}));

    site.servers["n1"].is_unreachable = false;
    site.servers["n1"].has_link = true;
    site.play("health");
    EXPECT_EQ(last_on(site, 'a').baseline, of_a);
    EXPECT_FALSE(site.failed) << site.output;
}

TEST(StandIn, AlsoForAManagerHostInMaintenance) {
    for (const Json& groups :
         {Json{{"ib_host_manager", {"n1"}}}, {{"ib_subnet_managers", {"n1", "n2"}}}, Json::object()}) {
        Site site(4);
        site.groups = groups;
        // The second time, n2 has a stale scan of its own.
        for (const char* cabling : {"a a a a", "a a a -"}) {
            cable(site, cabling);
            site.variables.erase("infiniband_maintenance");
            site.play("health");
            const Strings last = site.servers["n1"].snapshots.at("/var/lib/ibkit/fabric/fabric.json");
            site.variables["infiniband_maintenance"] = "n1";
            site.play("health");
            EXPECT_EQ(ways_of(site), "a:n2");
            EXPECT_EQ(last_on(site, 'a').baseline, last) << groups;
            // The first host of the inventory may be in maintenance for good, or never have been the manager host.
            EXPECT_EQ(last_on(site, 'a').call.options.contains("history"), groups.empty());
            EXPECT_FALSE(site.failed) << site.output;
        }
    }
}

TEST(StandIn, AnUpgradeMovesItsBaselineOn) {
    Site site(4);
    site.groups["ib_host_manager"] = {"n1"};
    site.play("health");
    site.variables["infiniband_maintenance"] = "n1";
    site.servers["n3"].old_firmware = true;
    cable(site, "a a a -");
    site.play("upgrade");
    site.play("health");
    EXPECT_EQ(last_on(site, 'a').baseline.size(), 3);
}

TEST(StandIn, ItRemembersWhoseFirmwareRolloutHasStopped) {
    Site site(4);
    cable(site, "a a b b");
    site.variables["infiniband_maintenance"] = "n1";
    site.play("health");
    stop_on_second_fabric(site);
    site.play("health");
    cable(site, "a a - b");
    site.play("firmware");
    EXPECT_EQ(ways_of(site, "ib_switch_fw"), "");
}

TEST(StandIn, AlsoForAScanAloneOrAManagerHostOutsideTheLimit) {
    Site site(3);
    site.groups["ib_host_manager"] = {"n1"};
    site.servers["n1"].is_unreachable = true;
    site.limit = {"n2", "n3"};
    site.play("health");
    EXPECT_EQ(ways_of(site), "a:n2");
    EXPECT_FALSE(site.failed) << site.output;

    site.limit.clear();
    site.variables["infiniband_health_check_hosts"] = false;
    site.play("health");
    EXPECT_EQ(ways_of(site), "a:n2");
}

}  // namespace
}  // namespace ibkit::bringup
