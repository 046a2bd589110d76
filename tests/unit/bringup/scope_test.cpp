// Which hosts a run may touch.
#include "bringup/site.h"

namespace ibkit::bringup {
namespace {
using test::mentions;

Json with_address(const char* address) { return {{"infiniband_ipoib_interfaces", {{{"address", address}}}}}; }

Site& outdated(Site& site) {
    for (auto& entry : site.servers) entry.second.old_driver = entry.second.old_firmware = true;
    return site;
}

TEST(Scope, AConvergedClusterIsOnlyCheckedAndMeasured) {
    Site site(3);
    site.play("bringup");
    EXPECT_FALSE(site.failed) << site.output;
    EXPECT_EQ(site.done_to("n2"), "check drain load resume");
    for (const char* step : {"prepare", "prepare.rollout", "reboot.rollout", "subnet_managers.master", "configure"})
        EXPECT_FALSE(site.play_hosts.contains(step)) << step;
}

TEST(Scope, AHostWithoutInfinibandIsLeftOutAndIsNeitherCanaryNorManager) {
    Site site(4);
    outdated(site).servers["n1"].has_infiniband = false;
    site.groups["infiniband"] = {"n1", "n2", "n3", "n4"};
    site.play("bringup");
    EXPECT_FALSE(site.failed) << site.output;
    EXPECT_EQ(site.done_to("n1"), "");
    EXPECT_EQ(site.log.front(), "n3 drain");
    EXPECT_TRUE(site.servers["n1"].files["run"].empty() && !site.servers["n2"].files["run"].empty());
    EXPECT_TRUE(mentions(site.output, {"no InfiniBand port: n1."}));
}

TEST(Scope, ItIsAnErrorIfTheInventoryExpectsInfinibandOfSuchAHost) {
    Site site(5);
    for (const char* name : {"n3", "n4", "n5"}) outdated(site).servers[name].has_infiniband = false;
    site.servers["n3"].variables = with_address("10.0.0.3/24");
    site.servers["n4"].has_card = false;
    site.groups = {{"infiniband", {"n4"}}, {"ib_subnet_managers", {"n1", "n5"}}};
    site.play("bringup");
    EXPECT_TRUE(site.failed);
    EXPECT_EQ(site.done_to("n3") + site.done_to("n4") + site.done_to("n5"), "");
    EXPECT_TRUE(mentions(site.output, {"it has infiniband_ipoib_interfaces", "in the group infiniband",
                                       "in the group ib_subnet_managers"}));
}

TEST(Scope, AHostWhoseCardHasVanishedSinceItsCheckFails) {
    Site site(3);
    site.run_workflow([&](const std::string& job) { site.servers["n3"].has_card &= job != "reboot"; });
    EXPECT_TRUE(site.failed && mentions(site.output, {"n3 failed", "it had one in the last bring-up"}));
    site.play("health");
    EXPECT_TRUE(site.failed);
}

TEST(Scope, AHostThatIsAskedToSwitchAPortToInfinibandIsServed) {
    Site site(1);
    outdated(site).servers["n1"].has_infiniband = false;
    site.variables["infiniband_port_protocols"] = {{{"protocol", "ethernet"}}};
    site.play("prepare");
    EXPECT_EQ(site.done_to("n1"), "");
    site.variables["infiniband_port_protocols"] = {{{"protocol", "infiniband"}}};
    site.play("prepare");
    EXPECT_EQ(site.done_to("n1"), "drain driver burn resume");
}

TEST(Scope, DevicesToMeasureGetNoHostWithoutInfinibandChanged) {
    Site site(3);
    outdated(site).variables["infiniband_perftest_devices"] = {"mlx5_0"};
    site.servers["n3"].has_infiniband = false;
    site.play("bringup");
    EXPECT_EQ(site.done_to("n3"), "");

    for (auto& [name, server] : outdated(site).servers) server.has_infiniband = false;
    site.servers["n3"].needs_reboot = true;
    site.play("bringup");
    EXPECT_EQ(site.done_to("n3"), "check drain load resume");
}

TEST(Maintenance, NoPlaybookTouchesAHostInItHoweverItIsWritten) {
    const std::vector<Json> spellings{"n[3-4]", "n3, N4.example.com",        {"n3", "n4 mlx5_0"}, "n3 n4",
                                      "repair", {"n3", "0x0000000000000040"}};
    for (const Json& spelling : spellings) {
        for (const char* playbook : {"bringup", "prepare", "reboot", "firmware", "verify", "clusterkit", "health"}) {
            if (spelling != spellings[0] && std::string(playbook) != "bringup") continue;
            Site site(4);
            outdated(site).old_switch = site.servers["n3"].needs_reboot = true;
            site.groups["repair"] = {"n3", "n4"};
            site.variables.update({{"infiniband_maintenance", spelling},
                                   {"infiniband_health_measure", true},
                                   {"clusterkit_hostname", "n[2-3]"},
                                   {"switch_fw_image_url", "http://image"},
                                   {"infiniband_allow_link_loss", true}});
            site.play(playbook);
            EXPECT_EQ(site.done_to("n3") + site.done_to("n4"), "") << playbook << spelling;
            EXPECT_FALSE(site.failed) << playbook << spelling << site.output;
            EXPECT_TRUE(mentions(site.output, {"hosts in maintenance: n[3-4]."})) << playbook << spelling;
        }
    }
}

TEST(Maintenance, HoldsWhicheverHostHasTheVariableAndReachesTheScans) {
    Site site(3);
    outdated(site).servers["n3"].variables["infiniband_maintenance"] = "n1";
    site.groups["ib_host_manager"] = {"n1"};
    site.play("bringup");
    EXPECT_EQ(site.done_to("n1"), "");
    EXPECT_TRUE(site.servers["n1"].files.empty());
    EXPECT_EQ(site.options["ib_fabric"]["maintenance"], Json({"n1"}));
}

TEST(Maintenance, FindsAHostByItsOwnNameButNotByThePartOfAnAddress) {
    Site site(2);
    site.servers["10.0.0.3"] = {.guid = "0x0000000000000030"};
    outdated(site).servers["n2"].hostname = "gpu-041.example.com";
    site.variables.update({{"infiniband_maintenance", "GPU-041"}, {"clusterkit_hostname", "n1,n2.example.com"}});
    site.play("bringup");
    EXPECT_EQ(site.done_to("n2"), "");
    EXPECT_EQ(site.done_to("n1"), "drain driver burn reboot check load resume");
    site.variables["infiniband_maintenance"] = "10.0.0.33";
    site.play("bringup");
    EXPECT_TRUE(site.failed && site.log.empty());
}

TEST(Maintenance, AHostInItIsNoManagerOutsideTheLimitEither) {
    Site site(3);
    site.groups["ib_host_manager"] = {"n1"};
    site.variables["infiniband_maintenance"] = "n1";
    site.limit = {"n2", "n3"};
    site.play("bringup");
    EXPECT_TRUE(!site.failed && site.servers["n1"].files.empty()) << site.output;
}

TEST(Maintenance, AnAdaptersNameOnTheFabricSparesItsHost) {
    Site site(3);
    outdated(site).variables["infiniband_maintenance"] = "rack7-u12";
    site.on_the_fabric["rack7-u12"] = {site.servers["n3"].guid};
    site.play("prepare");
    EXPECT_EQ(site.done_to("n3"), "");
    outdated(site).run_workflow();
    EXPECT_EQ(site.done_to("n3"), "");
    site.on_the_fabric.clear();  // its cable has been pulled since
    outdated(site).play("bringup");
    EXPECT_EQ(site.done_to("n3"), "");
    EXPECT_TRUE(mentions(site.done_to("n2"), {"burn"}));
    EXPECT_TRUE(mentions(site.output, {"hosts in maintenance: n3."}));
}

TEST(Maintenance, AManagerHostThatTheScanShowsToBeInItGivesWay) {
    Site site(3);
    outdated(site).variables["infiniband_maintenance"] = "rack7-u12";
    site.on_the_fabric["rack7-u12"] = {site.servers["n1"].guid};
    site.play("bringup");
    EXPECT_EQ(site.done_to("n1"), "");
    EXPECT_FALSE(site.failed) << site.output;
    EXPECT_FALSE(site.servers["n2"].files["run"].empty());
}

TEST(Maintenance, AHostThatIsSwitchedOffIsFoundByItsGuid) {
    Site site(3);
    site.play("bringup");
    const std::string guid = site.servers["n3"].guid;
    site.servers["n3"].is_unreachable = true;
    site.variables["infiniband_maintenance"] = guid;
    site.on_the_fabric[guid] = {guid};
    site.play("health");
    EXPECT_FALSE(site.failed) << site.output;
    EXPECT_TRUE(mentions(site.output, {"hosts in maintenance: n3."}));
}

TEST(Maintenance, HoldsInAJobThatLacksTheHostWithTheVariable) {
    Site site(3);
    outdated(site).servers["n1"].variables["infiniband_maintenance"] = "n3";
    site.run_workflow([&](const std::string& /*job*/) { site.servers["n1"].variables.clear(); });
    EXPECT_EQ(site.done_to("n3"), "");
}

TEST(Maintenance, ClusterKitsOwnNamesForHostsMayMeanAny) {
    Site site(3);
    site.variables["clusterkit_hostname"] = "n[2-3]-ib";
    site.play("clusterkit");
    EXPECT_EQ(site.done_to("n3"), "drain clusterkit resume");
    site.servers["n3"].drain_fails = true;
    site.play("clusterkit");
    EXPECT_EQ(site.done_to("n3"), "drain");
    site.variables["infiniband_maintenance"] = "n3";
    site.play("clusterkit");
    EXPECT_EQ(site.log, Strings());
    EXPECT_TRUE(mentions(site.output, {"n2-ib", "may not load"}));
}

TEST(Maintenance, ANameThatMatchesNothingIsRefusedBeforeAnythingChanges) {
    Site site(2);
    outdated(site).variables["infiniband_maintenance"] = {"leaf", "n22"};
    site.on_the_fabric["leaf"] = {};
    site.play("bringup");
    EXPECT_TRUE(site.failed && site.log.empty());
    EXPECT_TRUE(mentions(site.record("", "input").message, {"names n22, but nothing"}));
    site.variables["infiniband_maintenance"] = "leaf";
    site.play("bringup");
    EXPECT_FALSE(site.failed) << site.output;
    site.on_the_fabric.clear();  // it has been switched off since
    site.play("health");
    EXPECT_FALSE(site.failed) << site.output;
}

TEST(Limit, NoSwitchMayCutOffAHostOutsideIt) {
    Site site(3);
    site.variables.update({{"switch_fw_image_url", "http://image"}, {"infiniband_allow_link_loss", true}});
    site.play("firmware");
    EXPECT_FALSE(site.options["ib_switch_fw"].contains("may_cut_off"));
    site.limit = {"n2"};
    site.play("firmware");
    EXPECT_EQ(site.options["ib_switch_fw"]["may_cut_off"], Json({"n2", site.servers["n2"].guid}));
    site.cluster = std::exchange(site.limit, {});
    site.play("firmware");
    EXPECT_EQ(site.options["ib_switch_fw"]["may_cut_off"].size(), 2);
}

TEST(Limit, AnAddressOrAGuidOfAHostOutsideItIsADuplicate) {
    for (const char* playbook : {"bringup", "configure"}) {
        Site site(3);
        site.servers["n1"].address = "10.0.0.1/24";
        site.servers["n2"].variables = with_address("10.0.0.1/24");
        site.servers["n3"].guid = site.servers["n1"].guid;
        site.limit = {"n2", "n3"};
        site.play(playbook);
        EXPECT_TRUE(site.failed && site.log.empty()) << playbook;
        EXPECT_TRUE(mentions(site.output, {"the address 10.0.0.1", "the same port GUID"})) << playbook;
    }
}

TEST(Limit, OnlyHostsThatAreUnknownOrSeemToClashAreRead) {
    Site site(5);
    site.groups["ib_host_manager"] = {"n1"};
    site.servers["n4"].address = "10.0.0.4/24";
    site.play("bringup");
    site.servers["n6"].guid = "0x0000000000000060";
    site.servers["n4"].address = "10.0.0.44/24";  // so what is remembered is out of date
    site.servers["n2"].variables = with_address("10.0.0.4/24");
    site.limit = {"n2", "n3"};
    site.play("bringup");
    EXPECT_EQ(site.play_hosts["outside"], Strings({"n4", "n6"}));
    EXPECT_FALSE(site.failed) << site.output;
}

TEST(Limit, TheAddressOfAHostThatIsDownIsStillTaken) {
    Site site(3);
    site.servers["n3"].address = "10.0.0.3/24";
    site.play("bringup");
    site.servers["n3"].is_unreachable = true;
    site.servers["n2"].variables = with_address("10.0.0.3/24");
    site.limit = {"n1", "n2"};
    site.play("bringup");
    EXPECT_TRUE(mentions(site.output, {"n2, n3", "10.0.0.3"}));
    EXPECT_EQ(site.done_to("n2"), "");
}

TEST(Limit, APartialRunReplacesNothingOfTheWholeClusters) {
    Site site(3);
    site.play("bringup");
    const Json whole = as_json(site.servers["n1"].files["run"]);
    EXPECT_EQ(site.options["ib_report"]["dest"], "/site/infiniband-report");
    site.limit = {"n1", "n2"};
    for (const char* playbook : {"bringup", "verify", "report", "health"}) {
        site.play(playbook);
        EXPECT_EQ(as_json(site.servers["n1"].files["run"]), whole) << playbook;
        for (const auto& [module, option] : {std::pair{"ib_report", "dest"},
                                             {"upload", "dest"},
                                             {"ib_fabric", "snapshot"},
                                             {"ib_perf_plan", "journal"}}) {
            if (site.options.contains(module)) {
                EXPECT_TRUE(mentions(site.options[module].at(option), {"/partial"})) << playbook << module;
            }
        }
    }
}

TEST(Nightly, FindsDuplicatesStillChecksThoseHostsAndClearsNoCounter) {
    Site site(3);
    site.servers["n2"].address = site.servers["n3"].address = "10.0.0.9/24";
    site.variables["infiniband_fabric_options"] = {{"clear_counters", true}};
    site.play("health");
    EXPECT_TRUE(site.failed && mentions(site.output, {"n2, n3", "10.0.0.9"}));
    EXPECT_EQ(site.done_to("n2"), "check");
    EXPECT_FALSE(site.options["ib_fabric"].contains("clear_counters"));
    EXPECT_TRUE(site.servers["n2"].files["host"].empty());
}

TEST(Tags, WithoutRebootNotEvenACanaryReboots) {
    Site site(3);
    outdated(site).skip_tags = {"reboot"};
    site.play("bringup");
    EXPECT_EQ(site.done_to("n2"), "drain driver burn check load resume");
    EXPECT_EQ(site.record("", "scope").data.skipped_stages, Strings{"reboot"});
    EXPECT_TRUE(mentions(site.output, {"n2 needs a reboot"}));
}

TEST(Tags, WithoutPrepareNoRebootLeadsToAnUpdateOrFollowsAFailedOne) {
    Site site(3);
    for (auto& entry : site.servers) entry.second.needs_reboot = true;
    site.servers["n1"].old_firmware = site.servers["n1"].burn_fails = true;
    site.variables["pass_fail_criteria"] = {{"hca_fw_update", {{"max_fail_percentage", 100}}}};
    site.variables["infiniband_host_canary"] = false;
    site.play("prepare");
    site.servers["n1"].old_firmware = false;
    site.servers["n2"].old_firmware = true;
    site.tags = {"reboot"};
    site.play("bringup");
    EXPECT_EQ(site.log, Strings({"n3 drain", "n3 reboot", "n3 resume"}));
    EXPECT_TRUE(mentions(site.output, {"The burn failed", "tags leave out the stage prepare"}));
}

TEST(Tags, AStageThatHasRunByItselfSinceIsNoLongerSkipped) {
    Site site(2);
    site.skip_tags = {"host_checks", "verify"};
    site.play("bringup");
    site.skip_tags.clear();
    site.limit = {"n2"};
    site.play("host_checks");
    site.limit.clear();
    site.play("verify");
    site.play("report");
    EXPECT_FALSE(site.failed) << site.output;
    EXPECT_EQ(site.record("", "scope").data.skipped_stages, Strings{"host_checks"});
}

TEST(Tags, VerifyOnlyVerifiesAndTheNightlyCheckStillKnowsTheAddresses) {
    Site site(2);
    site.servers["n2"].variables = with_address("10.0.0.2/24");
    site.play("bringup");
    outdated(site).tags = {"verify"};
    site.play("bringup");
    EXPECT_FALSE(site.failed) << site.output;
    EXPECT_EQ(site.done_to("n2"), "drain load resume");
    EXPECT_EQ(site.record("", "scope").data.skipped_stages.size(), 10);
    site.tags = {"all"};
    site.play("health");
    EXPECT_EQ(site.options["n2"]["addresses"], Json({"10.0.0.2/24"}));
}

TEST(Slips, ANearMissIsRefusedWithTheRightName) {
    for (const auto& [typed, meant] : std::map<std::string, std::string>{
             {"infiniband_allow_reboots", "infiniband_allow_reboot"},
             {"infiniband_drain_task", "infiniband_drain_tasks"},
             {"infinband_maintenance", "infiniband_maintenance"},
             {"infiniband_maintainance", "infiniband_maintenance"},
             {"infiniband_reboot_throttle", "infiniband_throttle_reboot"},
             {"Infiniband_Hosts", "infiniband_hosts"},
             {"infiniband_survey_hca_fw_image_uri", "infiniband_survey_hca_fw_image_url"}}) {
        Site site(2);
        outdated(site).servers["n2"].variables[typed] = false;
        site.play("prepare");
        EXPECT_TRUE(site.failed && site.log.empty()) << typed;
        EXPECT_TRUE(mentions(site.output, {typed + " is no variable", "mean " + meant + "?"}));
    }
}

TEST(Slips, TheUsersOwnVariablesAreLeftAlone) {
    Site site(2);
    for (const char* own :
         {"infiniband_ports", "infiniband_rack", "infiniband_mirror2", "infiniband_subnet", "ib_devices", "mpi_version",
          "_infiniband_allow_reboot", "infiniband_allow_reboot_on_sundays", "infiniband_ipoib_offset", "infiniband"})
        site.variables[own] = 1;
    site.play("bringup");
    EXPECT_FALSE(site.failed) << site.output;
}

TEST(Slips, ABadValueIsRefusedUnderItsVariablesName) {
    const std::vector<std::pair<Json, std::string>> cases{
        {{{"infiniband_allow_link_loss", "maybe"}}, "infiniband_allow_link_loss is \"maybe\""},
        {{{"infiniband_allow_reboot", "maybe"}}, "infiniband_allow_reboot is \"maybe\""},
        {{{"infiniband_host_batch_size", 0}}, "from 1 up"},
        {{{"infiniband_drain_tasks", "/no/drain.yml"}}, "no such file"},
        {{{"iffu_image_url", "http://image"}}, "but not iffu_fw_version and cable_part_number"},
        {{{"pass_fail_criteria", {{"hca_update", nullptr}}}}, "no step 'hca_update'"},
        {{{"pass_fail_criteria", {{"mlnxos_upgrade", {{"max_fail_percentage", 101}}}}}}, "from 0 to 100"},
        {{{"pass_fail_criteria", {{"mlnxos_upgrade", {{"action", "go"}}}}}}, "only action is stop"},
        {{{"pass_fail_criteria", {{"mlnxos_upgrade", {{"max_fail", 1}}}}}}, "unknown key 'max_fail'"}};
    for (const auto& [variables, said] : cases) {
        Site site(2);
        outdated(site).variables.update(variables);
        site.play("bringup");
        EXPECT_TRUE(site.failed && site.log.empty()) << said;
        EXPECT_TRUE(mentions(site.output, {said}));
    }
}

}  // namespace
}  // namespace ibkit::bringup
