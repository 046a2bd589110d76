// A return to service: n3 and n4 come back, and n1 and n2 are the references.
#include "bringup/site.h"

namespace ibkit::bringup {
namespace {

class Return : public testing::Test {
  protected:
    Return() {
        site.variables["infiniband_reference_hosts"] = "n[1-2]";
        site.groups["ib_host_manager"] = Strings{"n5"};
        site.servers["n3"].drained_by_operator = true;
    }

    void play(const Strings& limit = {"n1", "n2", "n3"}) {
        site.limit = limit;
        site.variables["ansible_limit"] = join(limit, ",");
        site.play("return_to_service");
    }
    bool is_back(const char* host) const { return has_item(site.log, cat(host, " resume")); }
    void expect_refusal(const char* text) const {
        EXPECT_TRUE(site.failed && site.log.empty());
        EXPECT_TRUE(contains(site.output, text)) << site.output;
    }
    void scan_finds(const char* check, const char* severity, const char* node) {
        const Json finding{{"check", check},
                           {"severity", severity},
                           {"message", cat(node, " is at fault.")},
                           {"ends", {{{"node", "leaf"}, {"port", 1}}, {{"node", node}, {"port", 1}}}}};
        site.scan_results['a'] = {{"findings", Json::array({finding})}};
    }

    Site site{5};
};

TEST_F(Return, SetsTheHostUpAndOnlyLoadsTheReferences) {
    for (auto& entry : site.servers) entry.second.old_driver = entry.second.old_firmware = site.old_switch = true;
    site.variables.update({{"switch_fw_image_url", "http://image"},
                           {"infiniband_allow_link_loss", true},
                           {"infiniband_mlnxos_commands", {"ib sm"}},
                           {"mlnxos_switch_hostname", "leaf"},
                           {"infiniband_soak_minutes", 60},
                           {"infiniband_fabric_options", {{"clear_counters", true}}}});
    site.groups["ib_subnet_managers"] = Strings{"n1"};
    play();
    EXPECT_FALSE(site.failed) << site.output;
    EXPECT_EQ(site.done_to("n3"), "drain driver burn reboot check load resume");
    EXPECT_FALSE(site.servers["n3"].drained_by_operator);
    for (const char* name : {"n1", "n2"}) {
        EXPECT_EQ(site.done_to(name), "drain load resume");
        EXPECT_TRUE(site.servers[name].files["host"].empty() && site.servers[name].files["drain"].empty());
    }
    EXPECT_GT(std::ranges::find(site.log, "n1 drain"), std::ranges::find(site.log, "n3 check"));
    EXPECT_TRUE(site.old_switch && !site.play_hosts.contains("subnet_managers"));
    for (const auto& one : site.fabric_calls)
        EXPECT_TRUE(one.call.label == "ib_fabric" && !one.call.options.contains("clear_counters"));
}

TEST_F(Return, LeavesTheClustersRecordsAndBaselineAlone) {
    site.play("bringup");
    Server& manager = site.servers["n5"];
    const Json records = as_json(manager.files["run"]);
    const Strings baseline = manager.snapshots.at("/var/lib/ibkit/fabric/fabric.json");
    site.servers["n3"].guid = "0x00000000000abcd0";
    play();
    EXPECT_TRUE(is_back("n3")) << site.output;
    EXPECT_EQ(as_json(manager.files["run"]), records);
    EXPECT_EQ(manager.snapshots.at("/var/lib/ibkit/fabric/fabric.json"), baseline);
    EXPECT_TRUE(manager.files["partial"].empty());
    EXPECT_EQ(site.options["ib_report"]["dest"], "/site/infiniband-report/return_to_service");
    EXPECT_EQ(std::ranges::find(manager.files["claims"], "n3", &Record::host)->data.port_guids,
              Strings{"0x00000000000abcd0"});
}

TEST_F(Return, JudgesEachHostByItselfAndResumesTheReferencesAllTheSame) {
    site.servers["n3"].is_slow = true;
    play({"n1", "n2", "n3", "n4", "n5"});  // all, but each by its name
    EXPECT_TRUE(site.failed && site.servers["n3"].drained_by_operator);
    EXPECT_TRUE(!is_back("n3") && is_back("n4") && is_back("n1") && is_back("n2"));
    EXPECT_EQ(site.record("", "scope").data.left_drained, Strings{"n3"});
}

TEST_F(Return, DisturbsNoReferenceForAHostThatHasFailedAlready) {
    const std::vector<std::function<void(Server&)>> faults{
        [](Server& server) { server.fails_checks = true; },
        [](Server& server) { server.has_card = false; },
        [](Server& server) { server.has_link = false; },
        [](Server& server) { server.drain_fails = true; },
        [](Server& server) { server.cabling = {'b'}; },
        [](Server& server) { server.needs_reboot = true, server.variables["infiniband_allow_reboot"] = false; }};
    const auto sound = site.servers;
    for (const auto& fault : faults) {
        site.servers = sound;
        site.servers["n5"].cabling = {'a', 'b'};
        fault(site.servers["n3"]);
        play();
        EXPECT_TRUE(site.failed && !is_back("n3")) << site.output;
        EXPECT_EQ(site.done_to("n1") + site.done_to("n2"), "") << site.output;
    }
}

TEST_F(Return, HoldsOnlyItsOwnCablesAgainstAHost) {
    scan_finds("link_degraded", "error", "n4 mlx5_0");
    play();
    EXPECT_TRUE(!site.failed && is_back("n3")) << site.output;
    EXPECT_TRUE(contains(site.output, "Elsewhere on the fabric: n4 mlx5_0 is at fault."));
    for (const auto& [check, severity] : {std::pair("link_miswired", "error"), {"rail_crossed", "warning"}}) {
        scan_finds(check, severity, "n3 mlx5_0");
        play();
        EXPECT_TRUE(site.failed && !is_back("n3")) << check;
    }
}

TEST_F(Return, ResumesNoHostOnAFabricThatWasNotJudged) {
    scan_finds("scan_unfinished", "error", "spine");
    play();
    EXPECT_TRUE(site.failed && !is_back("n3"));
    scan_finds("link_degraded", "error", "n4 mlx5_0");
    site.scan_results['a']["finding_count"] = 300;
    play();
    EXPECT_TRUE(site.failed && !is_back("n3"));
    site.scan_results.clear();
    for (const bool fails : {true, false}) {
        site.scan_fails = site.has_master = fails;
        play();
        EXPECT_TRUE(site.failed && !is_back("n3"));
    }
}

TEST_F(Return, ResumesNoHostIfTagsSkipAStageOrInCheckMode) {
    for (const char* stage : {"host_checks", "health"}) {
        site.skip_tags = {stage, "report"};
        play();
        EXPECT_TRUE(site.failed && !is_back("n3")) << stage;
        EXPECT_TRUE(site.servers["n1"].files["drain"].empty());
    }
    site.skip_tags.clear();
    site.check_mode = true;
    play();
    EXPECT_EQ(site.log, Strings{"n3 check"});
    EXPECT_TRUE(!site.failed && contains(site.output, "on a pass, resume: n3.")) << site.output;
}

TEST_F(Return, LeavesAReferenceToWhoeverHasDrainedIt) {
    site.servers["n1"].drained_by_operator = true;
    play();
    EXPECT_EQ(site.done_to("n1"), "drain load");
    EXPECT_TRUE(is_back("n3") && is_back("n2"));
}

TEST_F(Return, LoadsNoReferenceThatCouldNotBeDrained) {
    site.servers["n1"].drain_fails = site.servers["n2"].drain_fails = true;
    play({"n1", "n2", "n3", "n4"});
    EXPECT_EQ(site.done_to("n1"), "drain");
    EXPECT_EQ(site.done_to("n4"), "drain check");
    EXPECT_TRUE(site.failed && contains(site.output, "No reference could be drained.")) << site.output;
}

TEST_F(Return, FinishesARunThatWasKilledEvenIfTheHostThenFails) {
    site.interrupted_at = "verify.judge";
    play();
    site.interrupted_at.clear();
    site.servers["n3"].fails_checks = true;
    play();
    EXPECT_EQ(site.done_to("n1"), "drain resume");
    EXPECT_TRUE(site.servers["n1"].files["drain"].empty() && !is_back("n3"));
}

TEST_F(Return, AloneResumesWithoutASoakWhatASoakHasLeftDrained) {
    site.servers["n4"].flaps_in_soak = true;
    site.variables["infiniband_soak_minutes"] = 1;
    site.play("verify");
    site.servers["n4"].flaps_in_soak = false;
    site.variables.erase("infiniband_soak_minutes");
    site.play("verify");
    EXPECT_TRUE(!is_back("n4") && is_back("n1") && contains(site.output, "A run with a soak left n4 drained"));
    play({"n1", "n2", "n4"});
    EXPECT_TRUE(is_back("n4") && site.servers["n4"].files["drain"].empty());
}

TEST_F(Return, ClaimsNoMoreThanTheResumeTasksSay) {
    play();
    EXPECT_TRUE(contains(site.output, "do not set infiniband_resumed")) << site.output;
    site.variables["infiniband_resumed"] = false;
    play();
    EXPECT_TRUE(site.failed && contains(site.output, "Passed, but not back in service: n3.")) << site.output;
}

TEST_F(Return, CallsReferencesOutsideTheLimitOnlyIfTheyNeedNoDrain) {
    play({"n3"});
    expect_refusal("Repeat the command with --limit n3,n1,n2");
    site.variables.erase("infiniband_drain_tasks");
    play({"n3"});
    EXPECT_EQ(site.log, Strings({"n3 check", "n1 load", "n2 load", "n3 load", "n3 resume"})) << site.output;
}

TEST_F(Return, RefusesARunThatNamesNoHostOrNoUsableReference) {
    play({});
    expect_refusal("would resume every host");
    site.variables["ansible_limit"] = "all";
    site.play("return_to_service");
    expect_refusal("would resume every host");
    play({"n1"});
    expect_refusal("cannot be its own reference");
    site.variables["infiniband_maintenance"] = "n3";
    play({"n1", "n2", "n3", "n4"});
    expect_refusal("infiniband_maintenance still has n3");
    site.variables["infiniband_maintenance"] = "n1";
    site.servers["n2"].is_unreachable = true;
    play();
    expect_refusal("n1 (in infiniband_maintenance); n2 (unreachable)");
    site.variables["infiniband_reference_hosts"] = "n9";
    play();
    expect_refusal("names n9, but no host");
    site.variables.erase("infiniband_reference_hosts");
    play();
    expect_refusal("-e infiniband_reference_hosts=");
}

}  // namespace
}  // namespace ibkit::bringup
