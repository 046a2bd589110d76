// The rolling upgrade. Its log has "KILLED" for a host that was changed under a job.
#include "bringup/site.h"

namespace ibkit::bringup {
namespace {
using test::mentions;

constexpr const char* kUpgraded = "drain driver burn reboot check resume";
constexpr size_t kForEver = 1'000'000;

// n1 is the manager host.
struct OldSite : Site {
    explicit OldSite(size_t count, const Json& most = 1) : Site(count) {
        for (auto& entry : servers) entry.second.old_driver = entry.second.old_firmware = true;
        variables["infiniband_max_out_of_service"] = most;
    }

    void add_busy_tasks() { variables["infiniband_busy_tasks"] = variables["infiniband_drain_tasks"]; }

    std::string hosts_that(const std::string& what) const {
        Strings hosts;
        for (const auto& line : log) {
            if (words(line)[1] == what) hosts.push_back(words(line)[0]);
        }
        return join(hosts, " ");
    }

    std::string drained() const {
        Strings hosts;
        for (const auto& [name, server] : servers) {
            if (server.is_drained) hosts.push_back(name);
        }
        return join(hosts, " ");
    }
};

TEST(Upgrade, TheCanaryGoesAloneThenAsManyAsTheLimitAllowsAndASecondRunDoesNothing) {
    OldSite site(5, "50%");
    site.servers["n5"].old_driver = site.servers["n5"].old_firmware = false;
    site.play("upgrade");
    EXPECT_FALSE(site.failed);
    EXPECT_EQ(join({site.log.begin(), site.log.begin() + 8}),
              "n2 drain, n2 driver, n2 burn, n2 reboot, n2 check, n2 resume, n3 drain, n4 drain");
    EXPECT_EQ(site.done_to("n1") + site.done_to("n5"), kUpgraded);
    EXPECT_EQ(site.most_drained, 2);
    EXPECT_TRUE(mentions(site.output, {"Verdict: pass", "Upgraded: n[1-4]", "At their target already: n5"}));
    EXPECT_EQ(site.fabric_calls.back().call.options.at("links_restarted"), "hosts");
    EXPECT_TRUE(site.servers["n1"].files["run"].empty() && site.servers["n2"].files["host"].empty());
    site.play("upgrade");
    EXPECT_TRUE(site.log.empty() && site.fabric_calls.empty() && !site.failed);
}

TEST(Upgrade, EachKindOfChangeHasItsCanaryFirst) {
    OldSite site(4);
    site.servers["n4"].psid = "MT_2";
    site.play("upgrade");
    EXPECT_EQ(site.hosts_that("burn"), "n2 n4 n3 n1");
}

TEST(Upgrade, CheckModeShowsThePlanAndDrainsNothing) {
    OldSite site(2);
    site.check_mode = true;
    site.play("upgrade");
    EXPECT_TRUE(site.log.empty() && !site.failed);
    EXPECT_TRUE(mentions(site.output, {"Verdict: warn", "Would upgrade n[1-2]: ", "adapter MT_1"}));
}

TEST(Upgrade, ABusyHostHoldsUpNoOther) {
    for (const auto& [looks, defers] : {std::pair(false, true), {true, true}, {true, false}}) {
        OldSite site(3);
        site.servers["n2"].busy_for = 100;
        site.drain_defers = defers;
        if (looks) site.add_busy_tasks();
        site.play("upgrade");
        EXPECT_EQ(site.hosts_that("burn") + site.hosts_that("KILLED") + site.drained(), "n3 n1 n2");
        EXPECT_EQ(site.most_drained, 1);
    }
}

TEST(Upgrade, OnAFullClusterALongJobGivesUpItsPlace) {
    for (const bool looks : {false, true}) {
        OldSite site(2);
        site.servers["n2"].busy_for = kForEver;
        site.servers["n1"].busy_for = 100;
        site.variables["infiniband_busy_wait_minutes"] = looks ? 3 : 12;
        if (looks) site.add_busy_tasks();
        site.play("upgrade");
        EXPECT_EQ(site.hosts_that("burn") + site.hosts_that("KILLED") + site.drained(), "n1");
        EXPECT_TRUE(site.failed && site.most_drained == 1);
        EXPECT_TRUE(mentions(site.output, {"n2: It was still busy after", "infiniband_busy_wait_minutes"}));
    }
}

TEST(Upgrade, ALargeClusterGoesAWindowAtATimeAndItsIdleHostsFirst) {
    OldSite site(33, 8);
    site.add_busy_tasks();
    site.servers["n10"].busy_for = 100;
    site.play("upgrade");
    EXPECT_TRUE(site.hosts_that("burn").ends_with(" n10") && !site.failed);
    EXPECT_EQ(site.most_drained, 8);
    EXPECT_LT(site.tasks_run, 200);
}

TEST(Upgrade, AFailureStopsItWithThatHostDrainedAndTheNextRunStartsThere) {
    OldSite site(2, 2);
    site.servers["n2"].loses_rate = true;
    site.play("upgrade");
    EXPECT_TRUE(site.failed && mentions(site.output, {"ran at 200 Gb/s, and runs at 50", "stopped at n2"}));
    EXPECT_EQ(site.hosts_that("drain") + "," + site.drained(), "n2,n2");
    site.play("upgrade");
    EXPECT_EQ(site.log, Strings(3, "n2 check"));
    site.servers["n2"].rate_gbps = 200;
    site.play("upgrade");
    EXPECT_EQ(site.done_to("n2") + "," + site.hosts_that("burn") + site.drained(), "check resume,n1");
}

TEST(Upgrade, AFailedHostThatAnOperatorTakesOverStillHasToPassAndIsNotResumed) {
    OldSite site(2, 2);
    site.servers["n2"].fails_checks = true;
    site.play("upgrade");
    site.servers["n2"].drained_by_operator = true;
    site.play("upgrade");
    site.play("upgrade");
    EXPECT_TRUE(site.failed && site.done_to("n1").empty());
    site.servers["n2"].fails_checks = false;
    site.play("upgrade");
    EXPECT_EQ(site.hosts_that("check") + "," + site.hosts_that("resume"), "n2 n1,n1");
}

TEST(Upgrade, AHostThatWasDrainedButNotChangedGoesBackAfterAFailure) {
    OldSite site(2, 2);
    site.servers["n1"].busy_for = site.servers["n2"].busy_for = 100;
    site.servers["n2"].burn_fails = true;
    site.play("upgrade");
    EXPECT_EQ(site.done_to("n1") + "," + site.drained(), "drain resume,n2");
}

TEST(Upgrade, ACanaryThatIsLostOrLeftOutHoldsUpLaterRunsAndStillCounts) {
    OldSite site(4, 2);
    site.groups["ib_host_manager"] = {"n1"};
    site.servers["n2"].dies_in_reboot = true;
    site.play("upgrade");
    site.servers["n2"].is_unreachable = true;
    for (const Strings& limit : {Strings(), Strings{"n3", "n4"}}) {
        site.limit = limit;
        site.play("upgrade");
        EXPECT_TRUE(site.log.empty() && mentions(site.output, {"An earlier run began to upgrade n2"}));
    }
    site.variables.update({{"infiniband_replace_canary", true}, {"infiniband_host_canary", false}});
    site.play("upgrade");
    EXPECT_EQ(site.hosts_that("burn"), "n3 n4");
    EXPECT_EQ(site.most_drained, 2);
}

TEST(Upgrade, KilledAtAnyPointItIsFinishedByTheNextRunWithinTheLimit) {
    std::set<std::string> seen;
    // In the drain tasks; before the driver, the burn, the reboot, the check and the resume; in the resume tasks.
    for (const size_t steps : {11, 13, 14, 15, 16, 17, 18}) {
        OldSite site(2);
        site.steps_left = steps;
        site.play("upgrade");
        seen.insert(site.done_to("n2") + (site.drained().empty() ? " back" : ""));
        const bool was_unchecked = !site.servers["n2"].old_driver && !has_item(site.log, "n2 check");
        site.steps_left = SIZE_MAX;
        site.play("upgrade");
        EXPECT_TRUE(!site.failed && site.drained().empty() && site.most_drained == 1) << steps;
        EXPECT_TRUE(!was_unchecked || has_item(site.log, "n2 check")) << steps;
        for (auto& [name, server] : site.servers)
            EXPECT_FALSE(server.old_driver || server.old_firmware || server.needs_reboot) << steps;
    }
    EXPECT_EQ(seen, std::set<std::string>({"drain", "drain driver", "drain driver burn", "drain driver burn reboot",
                                           "drain driver burn reboot check", "drain driver burn reboot check back"}));
}

TEST(Upgrade, AnOperatorsDrainIsKeptAndMaintenanceHolds) {
    OldSite site(3);
    site.servers["n2"].drained_by_operator = true;
    site.variables["infiniband_maintenance"] = "n3";
    site.play("upgrade");
    EXPECT_EQ(site.done_to("n2") + site.done_to("n3"), "drain driver burn reboot check");
    EXPECT_TRUE(!site.failed && mentions(site.output, {"Drained by somebody else, and not resumed: n2"}));
}

TEST(Upgrade, AHostThatAnotherRunHasBlamedStaysDrainedAndCountsAlsoOutsideTheLimit) {
    OldSite site(3);
    site.servers["n3"].is_slow = true;
    site.play("verify");
    for (const Strings& limit : {Strings(), Strings{"n1", "n2"}}) {
        site.limit = limit;
        site.play("upgrade");
        EXPECT_TRUE(site.log.empty() && site.failed && mentions(site.output, {"allows 1 host, and n3 already"}));
    }
    site.limit.clear();
    site.variables["infiniband_max_out_of_service"] = 2;
    site.play("upgrade");
    EXPECT_EQ(site.hosts_that("burn") + "," + site.drained(), "n2 n1,n3");
}

TEST(Upgrade, AnUnfinishedHostOutsideTheLimitHoldsItUpWhileTheManagerHostIsInMaintenance) {
    OldSite site(4, 2);
    site.groups = {{"ib_host_manager", {"n1"}}, {"ib_subnet_managers", {"n4"}}};
    site.servers["n2"].drained_by_operator = site.servers["n2"].fails_checks = true;
    site.play("upgrade");
    site.variables["infiniband_maintenance"] = "n1";
    site.limit = {"n3"};
    site.play("upgrade");
    EXPECT_TRUE(site.log.empty() && mentions(site.output, {"An earlier run began to upgrade n2"}));
}

TEST(Upgrade, AHostThatAReturnToServiceLeftDrainedCountsOutsideTheLimitUntilItIsBack) {
    OldSite site(4);
    site.groups["ib_host_manager"] = {"n1"};
    site.variables["infiniband_reference_hosts"] = "n2";
    for (const bool is_slow : {true, false}) {
        site.servers["n3"].is_slow = is_slow;
        site.limit = {"n2", "n3"};
        site.play("return_to_service");
        site.servers["n3"].is_unreachable = !is_slow;
        site.limit = {"n4"};
        site.play("upgrade");
        EXPECT_EQ(site.done_to("n4"), is_slow ? "" : kUpgraded);
    }
}

TEST(Upgrade, AReturnToServiceClosesTheUpgradeOfAHostThatAnOperatorHadDrained) {
    OldSite site(3);
    site.groups["ib_host_manager"] = {"n1"};
    site.variables["infiniband_reference_hosts"] = "n1";
    site.servers["n2"].drained_by_operator = site.servers["n2"].fails_checks = true;
    site.play("upgrade");
    site.servers["n2"].fails_checks = false;
    site.limit = {"n1", "n2"};
    site.play("return_to_service");
    site.limit = {"n3"};
    site.play("upgrade");
    EXPECT_EQ(site.done_to("n3"), kUpgraded);
}

TEST(Upgrade, AHostThatGoesOffOrIsBlamedBeforeItsTurnIsLeftAndStopsNothing) {
    OldSite site(4, 2);
    site.each_turn = [&] {
        site.servers["n3"].is_unreachable = true;
        site.servers["n4"].files["drain"] = {{"", "verify", "n4"}};
    };
    site.play("upgrade");
    EXPECT_EQ(site.hosts_that("drain") + "," + site.hosts_that("resume"), "n2 n1,n2 n1");
    EXPECT_TRUE(site.failed && mentions(site.output, {"Another run has drained it", "Left out of service: n4\n"}));
}

TEST(Upgrade, ASecondOneOrAReturnIsRefusedWhileTheFirstStillRuns) {
    OldSite site(3, 2);
    site.groups["ib_host_manager"] = {"n1"};
    site.variables["infiniband_reference_hosts"] = "n1";
    site.interrupted_at = "upgrade.change";
    site.play("upgrade");
    site.interrupted_at.clear();
    site.running = {site.process};
    for (const auto& [playbook, limit] :
         {std::pair("upgrade", Strings()), {"upgrade", {"n3"}}, {"return_to_service", {"n1", "n2"}}}) {
        site.limit = limit;
        site.play(playbook);
        EXPECT_EQ(site.log, Strings()) << playbook;
        EXPECT_TRUE(site.failed && mentions(site.output, {"keeps n2 drained", site.running[0]}));
    }
    site.running.clear();
    site.limit.clear();
    site.play("upgrade");
    EXPECT_TRUE(!site.failed && site.drained().empty());
}

TEST(Upgrade, ItStopsAndKeepsOffAHostThatOneOnAnotherControllerHasTakenOver) {
    for (const char* end_of_second : {"upgrade.change", "upgrade.resume", ""}) {
        OldSite first(2), second(2);
        first.servers["n1"].busy_for = first.servers["n2"].busy_for = 100;
        first.each_turn = [&] {
            if (first.drained().empty() || first.waited == 0 || !second.process.empty()) return;
            second.servers = first.servers;
            second.waited = 100;
            second.interrupted_at = end_of_second;
            second.play("upgrade");
            first.servers = second.servers;
            first.log.clear();
        };
        first.play("upgrade");
        EXPECT_EQ(first.log, Strings()) << end_of_second;
        EXPECT_EQ(first.drained(), second.drained());
        EXPECT_TRUE(first.failed && mentions(first.output, {"Another run has taken"}));
    }
}

TEST(Upgrade, ItDoesNotResumeAHostThatWasTakenOverDuringItsChange) {
    OldSite site(2);
    site.each_step = [&](const std::string& step) {
        if (step != "upgrade.check") return;
        for (Record& note : site.servers["n2"].files["drain"]) note.message = "another process";
    };
    site.play("upgrade");
    EXPECT_EQ(site.done_to("n1") + site.done_to("n2"), "drain driver burn reboot check");
    EXPECT_TRUE(site.failed);
}

TEST(Upgrade, ItStopsAtAHostThatAnotherUpgradeHasDrainedSinceItBegan) {
    OldSite site(3, 3);
    site.each_turn = [&] { site.servers["n2"].files["drain"] = {{"", "upgrade", "n2"}}; };
    site.play("upgrade");
    EXPECT_TRUE(site.failed && site.log.empty() && mentions(site.output, {"Another run has taken n2"}));
}

TEST(Upgrade, AHostThatTheSchedulerKeepsOutAfterItsChangeStopsIt) {
    OldSite site(3);
    for (auto& entry : site.servers) entry.second.variables["infiniband_resumed"] = false;
    site.play("upgrade");
    EXPECT_EQ(site.hosts_that("burn"), "n2");
    EXPECT_TRUE(site.failed && mentions(site.output, {"have left it out of service", "stopped at n2"}));
}

TEST(Upgrade, HostsThatWouldShareAnAddressAreLeftAsTheyAre) {
    OldSite site(3);
    for (const char* name : {"n2", "n3"})
        site.servers[name].variables["infiniband_ipoib_interfaces"] = {{{"iface", "ib0"}, {"address", "10.0.0.9/24"}}};
    site.play("upgrade");
    EXPECT_TRUE(site.failed && site.hosts_that("drain") == "n1" && mentions(site.output, {"10.0.0.9"}));
}

TEST(Upgrade, AFailedDrainOrResumeStopsIt) {
    for (const auto fault : {&Server::drain_fails, &Server::drain_loses_connection, &Server::resume_fails}) {
        OldSite site(2, 2);
        site.servers["n2"].*fault = true;
        site.play("upgrade");
        EXPECT_TRUE(site.failed && site.done_to("n1").empty());
        EXPECT_EQ(site.hosts_that("burn").empty(), fault != &Server::resume_fails);
    }
}

TEST(Upgrade, SubnetManagersGoLastOneAtATimeAndTheMasterAfterTheStandbys) {
    OldSite site(4, 4);
    site.servers["n2"].manager_state = "master";
    site.servers["n1"].manager_state = site.servers["n3"].manager_state = "standby";
    site.servers["n3"].busy_for = 100;
    site.play("upgrade");
    EXPECT_EQ(site.hosts_that("burn"), "n4 n1 n3 n2");
    EXPECT_TRUE(mentions(join(site.log), {"n3 resume, n2 drain"}));
}

TEST(Upgrade, TheMasterWaitsForAStandbyThatIsNotBackAndASoleManagerForLeave) {
    OldSite site(2, 2);
    site.servers["n1"].manager_state = "master";
    site.servers["n2"].manager_state = "standby";
    site.servers["n2"].manager_stays_down = true;
    site.play("upgrade");
    EXPECT_TRUE(site.done_to("n1").empty() && mentions(site.output, {"is not back as master or standby"}));

    OldSite sole(2);
    sole.servers["n2"].manager_state = "master";
    sole.play("upgrade");
    EXPECT_TRUE(sole.failed && sole.done_to("n2").empty() && mentions(sole.output, {"the only subnet manager"}));
    sole.variables["infiniband_allow_manager_outage"] = true;
    sole.play("upgrade");
    EXPECT_EQ(sole.done_to("n2"), kUpgraded);
}

TEST(Upgrade, WhatItCannotDoSafelyIsRefusedBeforeAHostIsTouched) {
    for (const auto& [name, value] : {std::pair<const char*, Json>("infiniband_drain_tasks", nullptr),
                                      {"infiniband_resume_tasks", nullptr},
                                      {"infiniband_allow_reboot", false},
                                      {"infiniband_max_out_of_service", 0},
                                      {"infiniband_max_out_of_service", "1.5"},
                                      {"infiniband_busy_poll_seconds", 0}}) {
        OldSite site(1);
        site.variables[name] = value;
        site.play("upgrade");
        EXPECT_TRUE(site.failed && site.log.empty() && mentions(site.output, {name})) << name;
    }
    OldSite site(1);
    site.variables.update({{"infiniband_drain_tasks", nullptr}, {"infiniband_allow_undrained", true}});
    site.play("upgrade");
    EXPECT_EQ(site.done_to("n1"), "driver burn reboot check");
}

}  // namespace
}  // namespace ibkit::bringup
