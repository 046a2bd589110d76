// Canaries, batches, and the stages as jobs of their own.
#include "bringup/batches.h"
#include "bringup/site.h"

namespace ibkit::bringup {
namespace {
using test::mentions;

void give_old_firmware(Site& site) {
    for (auto& entry : site.servers) entry.second.old_firmware = true;
    site.variables.erase("infiniband_drain_tasks");
}

Strings burnt(const Site& site) {
    Strings hosts;
    for (const auto& line : site.log) {
        if (line.ends_with(" burn")) hosts.push_back(words(line)[0]);
    }
    return hosts;
}

TEST(Batches, EachKindHasACanaryThatIsSurestToChangeAndTheManagerGoesLast) {
    const HostRollout rollout = plan_batches({{"manager", {{"a", {1}}}},
                                              {"newer", {{"a", {2}}}},
                                              {"older", {{"a", {1}}, {"c", {}}}},
                                              {"tools"},
                                              {"other", {{"b", {}}, {"c", {}}}}},
                                             {}, true, "manager");
    EXPECT_EQ(rollout.batches, (std::vector<Strings>{{"older", "tools", "other"}, {"newer", "manager"}}));
    EXPECT_EQ(rollout.canaries, (std::vector<Strings>{{"older", "other"}}));
}

TEST(Batches, AHostThatNobodyWaitsForIsNoCanary) {
    EXPECT_TRUE(plan_batches({{"one", {{"a", {}}}}, {"tools"}}, {}, true, "").canaries.empty());
}

TEST(Batches, TheirNumberDoesNotGrowWithTheCluster) {
    for (const auto& [count, sizes] :
         std::map<size_t, std::vector<size_t>>{{22, {1, 20, 1}}, {1001, {1, 250, 250, 250, 250}}}) {
        std::vector<RolloutEntry> entries;
        while (entries.size() < count) entries.push_back({cat("n", entries.size()), {{"a", {}}}});
        std::vector<size_t> found;
        for (const Strings& batch : plan_batches(entries, {}, true, "").batches) found.push_back(batch.size());
        EXPECT_EQ(found, sizes);
    }
}

TEST(Batches, APlayOfRebootsHasNoMoreThanThreeBatchesOfHostsAtATime) {
    Site site(8);
    for (auto& entry : site.servers) entry.second.needs_reboot = entry.first != "n8";
    site.interrupted_at = "reboot.batch";
    site.play("reboot");
    EXPECT_EQ(site.serial, Json({2, 2, 3}));
    EXPECT_FALSE(has_item(site.play_hosts["reboot.rollout"], "n8"));
}

TEST(Canary, ThatFailsSparesTheOthersWhateverTheCriteriaAllow) {
    Site site(3);
    give_old_firmware(site);
    site.servers["n2"].burn_fails = true;
    site.variables.update({{"pass_fail_criteria", {{"hca_fw_update", {{"max_fail_percentage", "100 %"}}}}},
                           {"switch_fw_image_url", "http://image"}});
    site.play("bringup");
    EXPECT_TRUE(site.log.empty() && !site.options.contains("ib_switch_fw"));
    EXPECT_TRUE(mentions(site.record("n3", "prepare").message, {"left as it is. The canary n2 failed"}));
    EXPECT_EQ(site.record("n2", "prepare").data.cards.at(0).status, CardStatus::failed);
    EXPECT_EQ(site.record("n3", "prepare").data.cards.at(0).status, CardStatus::waiting);
    EXPECT_EQ(site.record("n3", "reboot").status, RecordStatus::blocked);
}

TEST(Canary, ThatLostItsLinkHoldsUpLaterRunsUntilItIsCuredOrReplaced) {
    Site site(3);
    give_old_firmware(site);
    site.servers["n2"].loses_link = true;
    site.play("bringup");
    EXPECT_EQ(site.log, Strings({"n2 burn", "n2 reboot"}));
    EXPECT_TRUE(mentions(site.output, {"mlx5_0 port 1 had a link, and is down now"}));
    site.play("prepare");
    EXPECT_TRUE(site.log.empty() &&
                mentions(site.output, {"The canary n2 was not seen healthy", "still lacks a link"}));
    site.servers["n3"].needs_reboot = true;
    site.servers["n3"].files["host"].clear();  // as after a Ctrl-C
    site.tags = {"reboot"};
    site.play("bringup");
    EXPECT_TRUE(site.log.empty() && mentions(site.output, {"It waits for the canary n2"}));
    site.tags = {"all"};
    site.limit = {"n1", "n3"};
    site.play("prepare");
    EXPECT_TRUE(site.log.empty() && mentions(site.output, {"left out of this run"}));
    site.variables["infiniband_replace_canary"] = true;
    site.play("prepare");
    EXPECT_EQ(burnt(site), Strings({"n3", "n1"}));
    EXPECT_TRUE(site.servers["n1"].files["canaries"].at(0).data.awaited_canaries.empty());
}

TEST(Canary, OfAnInterruptedRunGoesFirstAndAloneInTheNext) {
    Site site(4);
    give_old_firmware(site);
    site.interrupted_at = "prepare.rollout";
    site.play("bringup");
    site.interrupted_at.clear();
    site.groups["ib_host_manager"] = {"n2"};  // which would otherwise go last
    site.play("bringup");
    EXPECT_EQ(Strings(site.log.begin(), site.log.begin() + 4),
              Strings({"n2 burn", "n2 reboot", "n1 burn", "n1 reboot"}));
}

TEST(Rollout, StopsOnlyAboveTheLimitOnFailedBurns) {
    for (const auto& [limit, hosts] : std::map<int, Strings>{{24, {"n2"}}, {25, {"n2", "n4", "n1"}}}) {
        Site site(4);
        give_old_firmware(site);
        site.servers["n3"].burn_fails = true;
        site.variables.update({{"infiniband_host_batch_size", 1},
                               {"pass_fail_criteria", {{"hca_fw_update", {{"max_fail_percentage", limit}}}}}});
        site.play("prepare");
        EXPECT_EQ(burnt(site), hosts);
    }
}

TEST(Reboot, StopsAtAHostThatDoesNotComeBackAndNeedsPermission) {
    Site site(4);
    for (auto& entry : site.servers) entry.second.needs_reboot = true;
    site.servers["n1"].variables["infiniband_allow_reboot"] = "no";
    site.servers["n3"].dies_in_reboot = true;
    site.play("reboot");
    EXPECT_EQ(site.log, Strings({"n2 drain", "n2 reboot", "n2 resume", "n3 drain", "n3 reboot"}));
    EXPECT_TRUE(mentions(site.output, {"n1 needs a reboot", "n4: Not rebooted, because the reboot of n3 failed",
                                       "Left drained by the bring-up: n3"}));
}

TEST(Jobs, AFailureBlocksTheLaterStagesUntilItsOwnHasRunAgain) {
    Site site(2);
    site.servers["n2"].old_firmware = site.servers["n2"].burn_fails = true;
    for (const char* playbook : {"check", "prepare", "host_checks"}) site.play(playbook);
    EXPECT_EQ(site.log, Strings{"n1 check"});
    EXPECT_TRUE(site.failed && mentions(site.output, {"n2: This host failed in the stage prepare"}));
    site.servers["n2"].burn_fails = false;
    for (const char* playbook : {"prepare", "host_checks"}) site.play(playbook);
    EXPECT_FALSE(site.failed) << site.output;
}

TEST(Jobs, AHostThatIsAwayForOneJobOrWhoseSliceIsLostStaysOut) {
    Site site(4);
    site.play("bringup");  // whose records must not cover for it
    site.run_workflow([&](const std::string& job) {
        site.servers["n3"].is_unreachable = job == "check";
        if (job == "prepare")
            std::erase_if(site.servers["n4"].files["host"], [](const Record& one) { return one.stage == "prepare"; });
    });
    EXPECT_EQ(site.done_to("n3") + site.done_to("n4"), "");
    EXPECT_TRUE(mentions(
        site.output, {"n3 was unreachable in the stage prepare", "n4 failed in the stage prepare: It left no record"}));
}

TEST(Jobs, BothPartsOfPrepareMakeOneRecord) {
    Site site(2);
    site.servers["n2"].old_driver = site.servers["n2"].old_firmware = true;
    site.run_workflow();
    const RecordData data = site.record("n2", "prepare").data;
    EXPECT_EQ(data.changes.size(), 2);
    EXPECT_EQ(data.versions.at(0).status, VersionStatus::updated);
}

TEST(Jobs, AStoppedRolloutHaltsTheLaterOnesAlsoIfTheManagerHostLostItsRecord) {
    Site site(2);
    site.old_switch = site.switch_fails = true;
    site.variables.update({{"switch_fw_image_url", "http://image"}, {"infiniband_allow_link_loss", true}});
    site.run_workflow([&](const std::string& job) {
        if (job == "firmware") site.servers["n1"].files["run"].clear();
    });
    EXPECT_EQ(site.done_to("n2"), "drain");
}

TEST(Jobs, ASliceOfAStageThatNeedsTheWholeClusterIsRefused) {
    Site site(4);
    site.run_workflow([&](const std::string& job) {
        if (job == "check") site.servers.erase("n4");  // as a host that somebody has disabled
        if (job == "reboot") {
            EXPECT_FALSE(site.failed) << site.output;
            site.servers.erase("n3");
        }
    });
    EXPECT_TRUE(mentions(site.output, {"The run began with 4 hosts, but this job sees 2"}));
}

TEST(Firmware, InBandBurnsSpareTheClustersHostsAlsoOutsideTheLimit) {
    Site site(2);
    site.limit = {"n1"};
    site.variables.update(
        {{"infiniband_in_band_adapters", "yes"}, {"infiniband_fabric_options", {{"device", "mlx5_3"}}}});
    site.play("firmware");
    using Names = std::set<std::string>;
    EXPECT_EQ(site.options["ib_hca_fw"]["maintenance"].get<Names>(),
              Names({"n1", "n2", site.servers["n1"].guid, site.servers["n2"].guid}));
    EXPECT_EQ(site.options["ib_hca_fw"]["device"], "mlx5_3");
}

TEST(Firmware, AllInBandIsRefusedIfTheClusterIsNarrowedByHand) {
    Site site(3);
    site.cluster = {"n1", "n2"};
    site.variables["infiniband_in_band_adapters"] = true;
    site.play("firmware");
    EXPECT_FALSE(site.options.contains("ib_hca_fw"));
    EXPECT_TRUE(site.failed && mentions(site.output, {"that infiniband_hosts leaves out"}));
    site.groups["infiniband"] = site.cluster;
    site.play("firmware");
    EXPECT_TRUE(site.options.contains("ib_hca_fw"));
}

TEST(Firmware, NoDeviceIsWrittenWithoutAMaster) {
    Site site(2);
    site.has_master = false;
    site.variables["switch_fw_image_url"] = "http://image";
    site.play("bringup");
    EXPECT_FALSE(site.options.contains("ib_switch_fw"));
    EXPECT_EQ(site.record("", "firmware").data.skipped, Strings{"Switch firmware: there is no subnet manager."});
}

}  // namespace
}  // namespace ibkit::bringup
