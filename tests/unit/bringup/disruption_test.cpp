// Drain first, and resume last.
#include "bringup/site.h"

namespace ibkit::bringup {
namespace {
using test::mentions;

Strings left_drained(const Site& site) { return site.record("", "scope").data.left_drained; }

void ask_for_switch_firmware(Site& site) {
    site.old_switch = true;
    site.variables.update({{"switch_fw_image_url", "http://image"}, {"infiniband_allow_link_loss", true}});
}

TEST(Drain, ComesOnceBeforeAllDisruptionAndTheResumeOnceAfterTheMeasurements) {
    for (const bool in_awx : {false, true}) {
        Site site(4);
        for (const char* name : {"n2", "n3"}) site.servers[name].old_driver = site.servers[name].old_firmware = true;
        ask_for_switch_firmware(site);
        site.variables["clusterkit_hostname"] = "n[2-3]";
        in_awx ? site.run_workflow() : site.play("bringup");
        EXPECT_FALSE(site.failed) << site.output;
        for (const char* name : {"n2", "n3"})
            EXPECT_EQ(site.done_to(name), "drain driver burn reboot check load clusterkit resume");
        EXPECT_EQ(site.done_to("n4"), "drain check load resume");
        EXPECT_LT(std::ranges::find(site.log, "n4 drain"), std::ranges::find(site.log, "leaf restart"));
        EXPECT_TRUE(left_drained(site).empty() && site.servers["n2"].files["drain"].empty());
    }
}

TEST(Drain, ComesBeforeEachKindOfChangeInAStageByItself) {
    Site site(4);
    site.servers["n1"].old_driver = site.servers["n2"].old_firmware = true;
    site.play("prepare");
    EXPECT_EQ(site.done_to("n1"), "drain driver resume");
    EXPECT_EQ(site.done_to("n2"), "drain burn resume");
    EXPECT_EQ(site.done_to("n3"), "");
    site.servers["n3"].needs_reboot = true;
    site.play("reboot");
    EXPECT_EQ(site.log, Strings({"n2 drain", "n2 reboot", "n2 resume", "n3 drain", "n3 reboot", "n3 resume"}));
}

TEST(Drain, ComesBeforeANewRepositoryOnlyIfTheDriverMayFollowIt) {
    Site site(2);
    site.servers["n1"].old_repository = site.servers["n2"].old_repository = true;
    site.servers["n2"].variables["infiniband_upgrade"] = true;
    site.play("prepare");
    EXPECT_EQ(site.log, Strings({"n2 drain", "n2 resume"}));
}

TEST(Drain, IsLeftOutInCheckModeAndWhereNothingIsDisturbed) {
    Site site(2);
    site.servers["n1"].old_driver = site.servers["n2"].needs_reboot = site.check_mode = true;
    ask_for_switch_firmware(site);
    site.play("bringup");
    EXPECT_EQ(site.log, Strings({"n1 check", "n2 check"}));
    EXPECT_TRUE(site.servers["n1"].files["host"].empty() && site.servers["n1"].files["run"].empty());

    site.check_mode = false;
    site.variables["infiniband_allow_link_loss"] = false;
    site.play("firmware");
    EXPECT_TRUE(site.log.empty());
    site.limit = {"n1"};  // which has no partner
    site.play("verify");
    EXPECT_TRUE(site.log.empty());
}

TEST(Drain, ThatFailsKeepsItsHostFromAllDisruption) {
    Site site(4);
    site.servers["n2"].old_driver = site.servers["n2"].drain_fails = site.servers["n3"].drain_fails = true;
    site.play("bringup");
    EXPECT_EQ(site.done_to("n2"), "drain");
    EXPECT_EQ(site.done_to("n3"), "check drain");
    EXPECT_EQ(site.done_to("n4"), "check drain load resume");
    EXPECT_EQ(left_drained(site), Strings({"n2", "n3"}));
}

TEST(Drain, NoLinkDropsUnlessEveryHostIsDrained) {
    for (bool Server::*fault : {&Server::drain_fails, &Server::is_unreachable, &Server::drain_loses_connection}) {
        Site site(3);
        ask_for_switch_firmware(site);
        site.servers["n2"].*fault = true;
        site.play("firmware");
        EXPECT_TRUE(site.failed && site.old_switch && mentions(site.output, {"could not be drained: n2"}));
        EXPECT_EQ(site.done_to("n3"), "drain resume");
    }
}

TEST(Drain, NoLinkDropsIfTheDrainTasksCannotBeFound) {
    Site site(2);
    ask_for_switch_firmware(site);
    site.variables["infiniband_drain_tasks"] = "/no/drain.yml";
    site.play("firmware");
    EXPECT_TRUE(site.failed && site.log.empty());
}

TEST(Drain, ComesBeforeABurnInBandOfAHostOfTheRun) {
    Site site(3);
    site.variables["infiniband_in_band_adapters"] = {"n2"};
    site.play("firmware");
    EXPECT_EQ(site.log, Strings({"n2 drain", "n2 resume"}));
    site.servers["n2"].drain_fails = true;
    site.play("firmware");
    EXPECT_TRUE(has_item(site.options["ib_hca_fw"]["maintenance"].get<Strings>(), "n2"));
}

TEST(Drain, ThatLosesAConnectionStopsTheBatches) {
    Site site(4);
    for (auto& entry : site.servers) entry.second.needs_reboot = entry.second.drain_loses_connection = true;
    site.play("bringup");
    EXPECT_EQ(site.log, Strings{"n1 drain"});
    EXPECT_TRUE(mentions(site.output, {"n1 was unreachable", "tasks of n1 lost a connection"}));
}

TEST(Resume, IsOnlyForAHostThatPassedAndThatThisRunDrained) {
    for (const bool in_awx : {false, true}) {
        Site site(5);
        site.servers["n2"].is_slow = site.servers["n3"].fails_checks = site.servers["n4"].drained_by_operator = true;
        in_awx ? site.run_workflow() : site.play("bringup");
        for (const auto& [name, server] : site.servers)
            EXPECT_EQ(site.done_to(name).ends_with("resume"), name == "n1" || name == "n5") << name;
        EXPECT_EQ(left_drained(site), Strings({"n2", "n3"}));
        EXPECT_TRUE(site.servers["n4"].files["drain"].empty());
    }
}

TEST(Resume, IsNotForAHostThatAStageByItselfHasBlamed) {
    Site site(4);
    site.servers["n3"].is_slow = true;
    site.play("verify");
    EXPECT_EQ(site.done_to("n3"), "drain load load");
    EXPECT_EQ(site.done_to("n4"), "drain load resume");  // and the retest has left it alone
    EXPECT_EQ(site.play_hosts["verify.next"], Strings({"n1", "n3"}));
    EXPECT_TRUE(site.failed && mentions(site.output, {"Left drained by the bring-up: n3"}));
}

TEST(Resume, OfABlamedHostIsNotUpToALaterStageThatDoesNotMeasureIt) {
    Site site(3);
    site.servers["n3"].is_slow = true;
    site.play("bringup");
    ask_for_switch_firmware(site);
    site.play("firmware");
    EXPECT_EQ(site.done_to("n2"), "drain resume");
    EXPECT_EQ(site.done_to("n3"), "drain");
    site.servers["n3"].is_slow = false;
    site.play("bringup");
    EXPECT_EQ(site.done_to("n3"), "check drain load resume");
}

TEST(Soak, LoadsOnlyDrainedHostsOfTheRunAndNoneInCheckModeOrAtNight) {
    Site site(6);
    site.variables.update({{"infiniband_soak_minutes", 1}, {"infiniband_maintenance", "n3"}});
    site.limit = {"n1", "n2", "n3", "n4", "n5"};
    site.servers["n4"].drain_fails = site.servers["n5"].is_unreachable = true;
    site.play("verify");
    for (const char* name : {"n1", "n2"}) EXPECT_EQ(site.done_to(name), "drain load soak resume");
    for (const char* name : {"n3", "n5", "n6"}) EXPECT_EQ(site.done_to(name), "");
    EXPECT_EQ(site.done_to("n4"), "drain");

    site.check_mode = true;
    site.play("verify");
    EXPECT_TRUE(site.log.empty() && mentions(site.output, {"would load the cables between n[1-2,4] for 1 min"}));

    site.check_mode = false;
    site.variables["infiniband_health_measure"] = true;
    site.play("health");
    EXPECT_EQ(site.done_to("n1"), "check drain load resume");
}

TEST(Soak, KeepsAHostDrainedWhoseLinkFlapped) {
    for (const bool in_awx : {false, true}) {
        Site site(3);
        site.variables["infiniband_soak_minutes"] = 1;
        site.servers["n2"].flaps_in_soak = true;
        in_awx ? site.run_workflow() : site.play("bringup");
        EXPECT_TRUE(site.failed && mentions(site.output, {"Under the soak: Down."}));
        EXPECT_EQ(left_drained(site), Strings{"n2"});
    }
}

TEST(Soak, IsRefusedBeforeAHostIsTouchedIfItCannotRunOrBeJudged) {
    for (const Json& wrong : {Json{{"infiniband_soak_minutes", -1}}, Json{{"infiniband_soak_minutes", "2h"}},
                              Json{{"infiniband_soak_minutes", 4321}}, Json{{"infiniband_scan_fabric", false}},
                              Json{{"infiniband_fabric_options", {{"counters", "no"}}}}}) {
        Site site(2);
        site.variables["infiniband_soak_minutes"] = 1;
        site.variables.update(wrong);
        site.play("verify");
        EXPECT_TRUE(site.failed && site.log.empty() && mentions(site.output, {"infiniband_soak_minutes is"})) << wrong;
    }
}

TEST(Resume, IsForNobodyIfTheLastScanFails) {
    Site site(2);
    site.run_workflow([&](const std::string& job) { site.scan_fails = job == "clusterkit"; });
    EXPECT_EQ(left_drained(site), Strings({"n1", "n2"}));
}

TEST(Resume, IsForNobodyIfTheLastScanIsMissingOrItsErrorsAreCutShort) {
    Site site(2);
    site.lost_jobs = {"health"};
    site.run_workflow();
    EXPECT_EQ(left_drained(site), Strings({"n1", "n2"}));

    for (const std::string last : {"warning", "error"}) {
        const Json finding{{"check", "link_missing"}, {"severity", last}, {"message", "text"}};
        site.outcomes["ib_fabric"] = {{"verdict", "fail"},
                                      {"master", {{"name", "leaf"}, {"guid", "0x1"}, {"priority", 1}}},
                                      {"reached_ports", Strings{site.servers["n1"].guid, site.servers["n2"].guid}},
                                      {"finding_count", 2},
                                      {"findings", Json::array({finding})}};
        site.play("bringup");
        EXPECT_EQ(left_drained(site).size(), last == "error" ? 2 : 0);
    }
}

TEST(Resume, IsNotForAHostThatWrongCablesMayBeAbout) {
    const auto drained_after = [](const Json& more) {
        Site site(2);
        Json finding{{"check", "link_miswired"}, {"severity", "error"}, {"message", "text"}};
        finding.update(more);
        site.outcomes["ib_fabric"] = {{"verdict", "fail"},
                                      {"master", {{"name", "leaf"}, {"guid", "0x1"}, {"priority", 1}}},
                                      {"reached_ports", Strings{site.servers["n1"].guid, site.servers["n2"].guid}},
                                      {"findings", Json::array({finding})}};
        site.play("bringup");
        return left_drained(site);
    };
    const Json plug{{"node", "leaf"}, {"belongs", {{"node", "n2 mlx5_0"}}}};
    EXPECT_EQ(drained_after({{"ends", Json::array({plug})}}), Strings({"n2"}));
    EXPECT_EQ(drained_after({{"host", "n1"}, {"end_count", 18}}), Strings({"n1"}));
    EXPECT_EQ(drained_after({{"end_count", 18}}), Strings({"n1", "n2"}));
}

TEST(Resume, AsksTheSnapshotForTheCablesThatAResultHadNoRoomFor) {
    Json finding{{"check", "link_miswired"}, {"severity", "error"}, {"message", "text"}};
    finding["ends"] = Json::array({{{"node", "leaf"}}, {{"node", "n2 mlx5_0"}}});
    const test::TestHost controller({{"/fabric.json", to_text({{"findings", Json::array({finding})}})}});
    finding["ends"].erase(1);
    for (const int end_count : {2, 4}) {  // with 4, the snapshot is of another scan
        Site site(2);
        site.variables["infiniband_report_dir"] = controller.files().outside("");
        finding["end_count"] = end_count;
        site.scan_results['a'] = {{"findings", Json::array({finding})}};
        site.play("bringup");
        EXPECT_EQ(left_drained(site), end_count == 2 ? Strings({"n2"}) : Strings({"n1", "n2"}));
    }
}

TEST(Resume, IsNotForTheHostsOfAClusterKitThatLeftNoVerdictOnThem) {
    Site site(3);
    site.variables["clusterkit_hostname"] = "n[2-3]";
    site.lost_jobs = {"clusterkit"};
    site.run_workflow();
    EXPECT_EQ(left_drained(site), Strings({"n2", "n3"}));

    const Json failed_test{{"check", "test_failed"}, {"severity", "error"}, {"message", "mpirun failed"}};
    for (const Json& result : {Json{{"failed", true}, {"msg", "It timed out."}},
                               Json{{"verdict", "fail"}, {"findings", Json::array({failed_test})}}}) {
        site.outcomes["ib_clusterkit"] = result;
        site.play("bringup");
        EXPECT_EQ(left_drained(site), Strings({"n2", "n3"})) << result;
    }
}

TEST(Resume, IsForNobodyAfterARolloutWhoseEndWasNotSeen) {
    Site site(2);
    ask_for_switch_firmware(site);
    site.scan_fails = true;
    site.play("firmware");
    EXPECT_EQ(site.log, Strings({"n1 drain", "n2 drain", "leaf restart"}));

    site.scan_fails = false;
    ask_for_switch_firmware(site);
    site.outcomes["ib_switch_fw"] = {{"failed", true}, {"connection_lost", true}, {"msg", "Broken pipe"}};
    site.play("firmware");
    EXPECT_EQ(site.log, Strings({"n1 drain", "n2 drain"}));
}

TEST(Resume, IsForNobodyWhoWasNotChecked) {
    Site site(2);
    site.servers["n2"].old_driver = true;
    site.has_master = false;
    site.play("bringup");
    EXPECT_EQ(site.done_to("n2"), "drain driver");

    site.has_master = site.switch_fails = true;
    ask_for_switch_firmware(site);
    for (const char* playbook : {"bringup", "firmware"}) {
        site.old_switch = true;
        site.play(playbook);
        EXPECT_EQ(site.log, Strings({"n1 drain", "n2 drain", "leaf restart"})) << playbook;
    }
}

TEST(Resume, TheRunAfterACtrlCNamesTheDrainedHostsAndFinishes) {
    Site site(3);
    site.servers["n2"].old_driver = site.servers["n3"].old_driver = site.servers["n3"].drained_by_operator = true;
    site.interrupted_at = "host_checks";
    site.play("bringup");
    site.interrupted_at.clear();

    site.play("health");
    EXPECT_EQ(left_drained(site), Strings{"n2"});
    EXPECT_EQ(site.done_to("n2"), "check");
    site.play("bringup");
    EXPECT_TRUE(mentions(site.output, {"An earlier run left these hosts drained: n2."}));
    EXPECT_EQ(site.done_to("n2"), "check drain load resume");
    EXPECT_TRUE(left_drained(site).empty());
}

TEST(Resume, AHostThatWeLeftDrainedIsNamedAlsoWhileItIsDown) {
    Site site(3);
    site.servers["n3"].needs_reboot = site.servers["n3"].dies_in_reboot = true;
    site.play("bringup");
    site.servers["n3"].is_unreachable = true;
    site.play("bringup");
    EXPECT_EQ(left_drained(site), Strings{"n3"});
}

TEST(Resume, IsLeftToAnOperatorWhoHasTakenTheHostOverMeanwhile) {
    Site site(3);
    site.servers["n3"].is_slow = true;
    site.play("bringup");
    site.servers["n3"].is_slow = false;
    site.servers["n3"].drained_by_operator = true;
    site.play("bringup");
    EXPECT_EQ(site.done_to("n3"), "check drain load");
    EXPECT_TRUE(left_drained(site).empty());
}

TEST(Undrained, AHostWithJobsIsLeftAsItIsAndHoldsUpNoOther) {
    for (const auto work : {&Server::old_driver, &Server::old_firmware, &Server::needs_reboot}) {
        Site site(3);
        site.variables["infiniband_drain_tasks"] = nullptr;
        site.servers["n2"].*work = site.servers["n3"].*work = true;
        site.servers["n2"].rdma_jobs = {"lmp"};
        site.play("bringup");
        EXPECT_EQ(site.done_to("n2"), "");
        EXPECT_FALSE(site.servers["n3"].*work);
        EXPECT_TRUE(site.failed && mentions(site.output, {"(lmp)", "infiniband_drain_tasks"}));
    }
}

TEST(Undrained, JobsHoldUpNothingWithDrainTasksWithPermissionOrWithoutAReboot) {
    const auto done = [](const char* playbook, const Json& variables) {
        Site site(1);
        site.servers["n1"].variables = variables;
        site.servers["n1"].old_firmware = true;
        site.servers["n1"].rdma_jobs = {"lmp"};
        site.play(playbook);
        return site.done_to("n1");
    };
    const Json undrained{"infiniband_drain_tasks", nullptr};
    EXPECT_TRUE(done("bringup", Json::object()).starts_with("drain burn reboot"));
    EXPECT_TRUE(done("bringup", {undrained, {"infiniband_allow_undrained", true}}).starts_with("burn reboot"));
    EXPECT_TRUE(done("bringup", {undrained, {"infiniband_allow_reboot", false}}).starts_with("burn check"));
    EXPECT_EQ(done("prepare", Json::object({undrained})), "burn");
}

TEST(ClusterKitStage, TakesTheSitesPeerLimits) {
    Site site(2);
    site.variables.update(
        {{"clusterkit_hostname", "n[1-2]"}, {"infiniband_peer_percent", 85}, {"infiniband_latency_peer_factor", 3.5}});
    site.play("clusterkit");
    EXPECT_EQ(site.options["ib_clusterkit"]["peer_percent"], 85);
    EXPECT_EQ(site.options["ib_clusterkit"]["latency_peer_factor"], 3.5);
}

}  // namespace
}  // namespace ibkit::bringup
