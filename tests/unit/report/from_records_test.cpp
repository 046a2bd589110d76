#include "report/from_records.h"

#include "report/as_json.h"
#include "report/comparison.h"
#include "report/plan_table.h"
#include "report/summary.h"
#include "support/support.h"

namespace ibkit::test {
namespace {
using namespace report;

// The records of a sound bring-up of the hosts a and b.
class RunReport : public testing::Test {
  protected:
    RunReport() {
        for (const char* host : {"a", "b"}) {
            for (const char* stage :
                 {"check", "prepare", "reboot", "subnet_managers", "configure", "host_checks", "verify"})
                record(stage, host);
            data("performance").ports.push_back({{host, "mlx5_0", 1}});
        }
        data("performance").pairs = {{{"a"}, {"b"}}};
        data("health") = {.master = MasterManager{"a mlx5_0", "0x1", 15}, .size = FabricSize{1, 2, 2}};
    }

    Record& record(const std::string& stage, const std::string& host = "") {
        return records_.try_emplace({stage, host}, Record{"1", stage, host}).first->second;
    }
    RecordData& data(const std::string& stage, const std::string& host = "") { return record(stage, host).data; }
    void drop(const Strings& stages) {
        std::erase_if(records_, [&](const auto& entry) { return has_item(stages, entry.second.stage); });
    }
    void dry_run() {
        settings.check_mode = true;
        drop({"performance"});
    }

    Report built() const {
        std::vector<Record> records;
        records.reserve(records_.size());
        for (const auto& entry : records_) records.push_back(entry.second);
        return build_report(records, hosts, settings);
    }
    Strings checks() const {
        Strings names;
        for (const auto& one : built().findings) names.push_back(one.check);
        return names;
    }
    std::string summary() const { return join(render_summary(built()), "\n"); }
    Strings differences_from(const Json& earlier) const {
        Strings texts;
        Json previous = compare_reports(to_text(earlier), render_json(built()), "file").previous;
        for (const Json& one : previous["differences"])
            texts.push_back(cat(plain_text(one["change"]), " ", plain_text(one["text"])));
        return texts;
    }
    Json as_earlier() const {
        Json json = Json::parse(render_json(built()));
        json["run"] = "0";
        return json;
    }

    Strings hosts{"a", "b"};
    Settings settings;

  private:
    std::map<std::pair<std::string, std::string>, Record> records_;
};

TEST_F(RunReport, NamesTheStageAtWhichEachHostStopped) {
    record("prepare", "a").status = RecordStatus::failed;
    record("reboot", "a").status = RecordStatus::blocked;
    drop({"configure"});
    hosts.emplace_back("c");
    const Report report = built();
    EXPECT_EQ(report.verdict(), "fail");
    EXPECT_TRUE(mentions(report.findings.at(0).message, {"a failed in the stage prepare"}));
    EXPECT_TRUE(mentions(report.findings.at(1).message, {"b has no record of the stage configure"}));
    EXPECT_TRUE(mentions(report.findings.at(2).message, {"c has no record of the stage check"}));
}

TEST_F(RunReport, AFabricThatWasNotScannedNeverPassesUnlessTheScanIsOff) {
    record("health").status = RecordStatus::failed;
    EXPECT_EQ(checks(), Strings{"fabric_not_scanned"});
    drop({"health"});
    EXPECT_EQ(checks(), Strings{"stage_missing"});
    settings.fabric = false;
    EXPECT_EQ(checks(), Strings{});
}

TEST_F(RunReport, WithoutAMasterThatIsTheOneFinding) {
    drop({"health", "host_checks", "verify", "performance"});
    data("master").findings = {{"no_master", Severity::error, "text"}};
    EXPECT_EQ(checks(), Strings{"no_master"});
}

TEST_F(RunReport, ARunWithoutMeasurementsNeverPasses) {
    drop({"performance"});
    EXPECT_EQ(checks(), Strings{"not_measured"});
    data("host_checks", "a").findings = {{"port_state", Severity::error, "text"}};
    EXPECT_EQ(checks(), (Strings{"port_state", "not_measured"}));
}

TEST_F(RunReport, ACardIsUpdatedByWhatWasDoneToItNotByTheWords) {
    data("prepare", "a") = {
        .changes = {{ChangeKind::burn, "flash it"}},
        .cards = {{.pci_address = "0000:41:00.0", .status = CardStatus::up_to_date, .actions = {ChangeKind::burn}}}};
    data("prepare", "b") = {.changes = {{ChangeKind::other, "burn 0000:41:00.0"}},
                            .cards = {{.pci_address = "0000:41:00.0", .status = CardStatus::up_to_date}}};
    const Report report = built();
    EXPECT_EQ(report.versions.at(0).status, VersionStatus::updated);
    EXPECT_EQ(report.versions.at(1).status, VersionStatus::current);
}

TEST_F(RunReport, NamesTheCauseIfAFurtherStageHasBlockedAHost) {
    record("soak", "a") = {"1", "soak", "a", RecordStatus::failed, "It overheated."};
    record("verify", "a").status = RecordStatus::blocked;
    ASSERT_EQ(checks(), Strings{"stage_failed"});
    EXPECT_EQ(built().findings[0].message, "a failed in the stage soak: It overheated.");
}

TEST_F(RunReport, StagesThatTagsLeftOutAreListedAndAreNoError) {
    drop({"reboot", "verify", "performance"});
    settings.required = {"firmware"};
    data("scope").skipped_stages = {"reboot", "firmware", "verify"};
    EXPECT_EQ(checks(), Strings{});
    EXPECT_EQ(built().skipped.size(), 3U);
    EXPECT_TRUE(mentions(summary(), {"Not checked: the stages reboot, firmware, verify (left out by"}));
}

TEST_F(RunReport, WithoutTheStageHealthTheScanOfDiscoverCounts) {
    drop({"health"});
    data("scope").skipped_stages = {"health"};
    EXPECT_EQ(checks(), Strings{});
    data("discover").findings = {{"link_missing", Severity::error, "text"}};
    EXPECT_EQ(checks(), Strings{"link_missing"});
}

TEST_F(RunReport, TagsThatLeaveOutEveryCheckGiveAWarningNotAPass) {
    drop({"host_checks", "verify", "performance", "health"});
    data("scope").skipped_stages = {"discover", "host_checks", "verify", "health"};
    EXPECT_EQ(checks(), Strings{"nothing_checked"});
    EXPECT_EQ(built().verdict(), "warn");
}

TEST_F(RunReport, AnAddressOfAHostOutsideTheRunIsADuplicate) {
    data("check", "a").addresses = {"10.0.0.1/8"};
    data("scope").outside_claims = {{"a", {"10.0.0.1/8"}, {}, {}}};
    EXPECT_EQ(checks(), Strings{});
    data("scope").outside_claims[0].host = "c";
    EXPECT_EQ(checks(), Strings{"duplicate_address"});
    EXPECT_EQ(built().hosts, hosts);
}

TEST_F(RunReport, TheClosingLinesHaveTheVerdictThenTheWorkThenWhatWasNotChecked) {
    data("scope") = {.left_drained = {"b"}, .partial = true};
    data("host_checks", "b") = {.findings = {{"modules", Severity::error, "Load ib_umad."}},
                                .not_checked = {{"peer", "", SkipCause::skip_checks},
                                                {"pcie", "mlx5_0 does not tell.", SkipCause::other},
                                                {"address", "None were given.", SkipCause::not_asked_for}}};
    data("health").not_checked = {{"", "No plan.", SkipCause::no_cabling_plan}};
    EXPECT_EQ(summary(), R"(Verdict: fail (hosts: 2, pairs: 1, findings: 1)
Fabric: switches: 1, adapters: 2, links: 2, master subnet manager: a mlx5_0 (0x1, priority 15)
Partial run: the verdict is not on the whole cluster. Its hosts: a, b.
error: b: Load ib_umad.
Left drained by the bring-up: b. Mend what failed and run the bring-up again, or resume them by hand.
Not checked: the cabling against a plan (`infiniband_expected_topology` is not set).
Not checked: ping over IPoIB (`infiniband_skip_host_checks` has `peer`).
Not checked: PCIe link: mlx5_0 does not tell.)");
}

TEST_F(RunReport, ADryRunThatWouldChangeNothingPassesAndSaysSo) {
    dry_run();
    EXPECT_TRUE(mentions(summary(), {"Verdict: pass", "\nNothing would change.\n", "Not checked: bandwidth and"}));
}

TEST_F(RunReport, ADryRunDoesNotVouchForAHostOrAStageThatItCouldNotAsk) {
    dry_run();
    settings.required = {"firmware"};
    EXPECT_FALSE(built().nothing_would_change);
    settings.required = {};
    record("prepare", "a").status = RecordStatus::unreachable;
    EXPECT_FALSE(built().nothing_would_change);
}

TEST_F(RunReport, ADryRunWarnsOfDriftAndCountsIt) {
    dry_run();
    data("firmware").versions = {{.kind = VersionKind::cable, .status = VersionStatus::unknown}};
    EXPECT_TRUE(mentions(summary(), {"Verdict: warn", "may change the fabric's devices"}));
    drop({"firmware"});
    data("configure", "a").changes = {{ChangeKind::other, "write x"}, {ChangeKind::other, "write y"}};
    data("reboot", "b").reboot_reasons = {"new firmware"};
    EXPECT_TRUE(mentions(summary(), {"Verdict: warn", "would change 2 hosts (a, b): 2 changes, 1 reboot."}));
    EXPECT_FALSE(built().nothing_would_change);
}

TEST_F(RunReport, AHostThatWouldRebootHasOneLineInThePlan) {
    dry_run();
    data("prepare", "a").cards = {{.pci_address = "0000:41:00.0", .status = CardStatus::outdated}};
    data("reboot", "a").reboot_reasons = {"new firmware"};
    data("reboot", "b").reboot_reasons = {"more VFs"};
    const Strings plan = render_plan(built());
    ASSERT_EQ(plan.size(), 3U);
    EXPECT_EQ(join(words(plan[2]), " "), "b Host - - drain, reboot b");
    EXPECT_TRUE(mentions(render_plan_csv(built()), {R"("drain, reboot","b","more VFs")"}));
}

TEST(PlanTable, SaysWhatEachUpdateTakes) {
    const auto takes = [](const char* host, VersionKind kind, VersionStatus status, Needs needs, Strings cuts = {}) {
        return takes_in_words({{.kind = kind, .status = status, .needs = needs, .cuts = std::move(cuts)}, host});
    };
    using enum VersionKind;
    using enum VersionStatus;
    EXPECT_EQ(takes("a", driver, planned, Needs::nothing), "drain, packages");
    EXPECT_EQ(takes("a", driver, planned, Needs::reload), "drain, packages, reload");
    EXPECT_EQ(takes("a", driver, pending, Needs::reboot), "drain, reboot");
    EXPECT_EQ(takes("a", hpcx, planned, Needs::nothing), "");
    EXPECT_EQ(takes("a", adapter, planned, Needs::reset), "drain, burn, reset");
    EXPECT_EQ(takes("a", adapter, pending, Needs::reboot), "drain, reboot");
    EXPECT_EQ(takes("", unmanaged_switch, planned, Needs::reset, {"a"}), "drain, link loss (reset)");
    EXPECT_EQ(takes("", managed_switch, planned, Needs::reload), "drain, link loss (reload)");
    EXPECT_EQ(takes("", cable, uncovered, Needs::activation, {"a"}), "");
}

TEST_F(RunReport, AFindingIsNewForItsPlaceNotForItsWords) {
    data("host_checks", "a").findings = {{"port_state", Severity::error, "Down.", {{"", "mlx5_0", 1}}},
                                         {"peer", Severity::error, "No answer."}};
    const Json earlier = as_earlier();
    data("host_checks", "a").findings = {{"port_state", Severity::error, "Down.", {{"", "mlx5_0", 2}}},
                                         {"peer", Severity::error, "It does not answer."}};
    EXPECT_EQ(differences_from(earlier), (Strings{"new a: Down.", "gone a: Down."}));
}

TEST_F(RunReport, ASecondFindingOfOneCheckOnAHostIsNew) {
    data("host_checks", "a").findings = {{"peer", Severity::error, "Not b."}};
    const Json earlier = as_earlier();
    data("host_checks", "a").findings = {{"peer", Severity::error, "Not c."}, {"peer", Severity::error, "Not b."}};
    EXPECT_EQ(differences_from(earlier), Strings{"new a: Not c."});
}

TEST_F(RunReport, APartialRunDoesNotCallOtherHostsOrTheirFaultsGone) {
    hosts.emplace_back("c");
    const Json earlier = as_earlier();
    hosts.pop_back();
    data("scope").partial = true;
    const Strings differences = differences_from(earlier);
    ASSERT_EQ(differences.size(), 1U);
    EXPECT_TRUE(differences[0].starts_with("unchecked c has no record"));
}

}  // namespace
}  // namespace ibkit::test
