#include "results/checks.h"
#include "results/module_results.h"
#include "support/support.h"

namespace ibkit::test {
namespace {

Json with_this_data(const char* stage, const char* data, const char* host = "a") {
    return {{"run", "1"}, {"stage", stage}, {"host", host}, {"status", "ok"}, {"data", Json::parse(data)}};
}

std::string why_refused(const Json& record) {
    return refusal([&] { read_record(record); });
}

TEST(ReadRecord, RefusesAMisspeltKeyAtAnyDepth) {
    EXPECT_TRUE(mentions(why_refused({{"stage", "check"}, {"host", "a"}, {"status", "ok"}, {"date", 1}}),
                         {"record of a in the stage check", "date is not a known key"}));
    EXPECT_TRUE(mentions(why_refused(with_this_data("verify", R"({"finding": []})")), {"data.finding is not"}));
    EXPECT_TRUE(mentions(why_refused(with_this_data("health", R"({"findngs": []})", "")), {"the fabric", "findngs"}));
    EXPECT_TRUE(mentions(why_refused(with_this_data("verify", R"({"findings": [
                             {"check": "x", "severity": "error", "message": "", "ends": [{"nod": "leaf01"}]}]})")),
                         {"data.findings.ends.nod is not"}));
}

TEST(ReadRecord, RefusesNamesAndValuesThatItDoesNotKnow) {
    EXPECT_TRUE(mentions(why_refused({{"stage", "check"}, {"status", "fail"}}), {"status", "ok, failed, unreachable"}));
    EXPECT_TRUE(mentions(why_refused({{"stage", "check"}}), {"status is missing"}));
    EXPECT_TRUE(mentions(why_refused(with_this_data("verify", R"({"findings": "none"})")), {"must be a list"}));
    EXPECT_TRUE(mentions(why_refused(with_this_data("verify", R"({"findings": [{"check": "x", "message": ""}]})")),
                         {"severity is missing"}));
}

TEST(ReadRecord, OnlyAScanMayBeAWholeRegisteredResult) {
    const char* registered = R"({"changed": false, "failed": false, "warnings": ["w"], "verdict": "warn"})";
    EXPECT_EQ(read_record(with_this_data("discover", registered, "")).data.verdict, VerdictKind::warn);
    EXPECT_TRUE(mentions(why_refused(with_this_data("configure", R"({"failed": true})")), {"data.failed"}));
}

TEST(ReadRecord, TakesWhatJinjaMadeOfNumbersAndFlags) {
    const RecordData data = read_record(with_this_data("prepare", R"({"stopped": "True", "cards": null,
        "versions": [{"kind": "hpcx", "status": "planned", "target": 2.21, "count": "3"}]})"))
                                .data;
    EXPECT_TRUE(data.stopped);
    EXPECT_EQ(data.versions.at(0).target, "2.21");
    EXPECT_EQ(data.versions.at(0).count, 3U);
}

TEST(ReadRecord, WordsDoNotDecideTheKindOfAChange) {
    const Record written{"1", "prepare",
                         "a", RecordStatus::ok,
                         "",  {.changes = {{ChangeKind::burn, "flash the card"}, {ChangeKind::other, "reboot"}}}};
    EXPECT_EQ(as_json(written)["data"]["changes"], Json::array({"flash the card", "reboot"}));
    EXPECT_EQ(read_record(as_json(written)).data.changes, written.data.changes);
}

TEST(ReadRecord, KeepsTheScopeOfARun) {
    const Json stored =
        with_this_data("scope", R"({"skipped_stages": ["reboot"], "left_drained": ["b"], "partial": true,
        "outside_claims": [{"host": "c", "addresses": ["10.0.0.1/8"], "port_guids": [], "vf_guids": []}]})",
                       "");
    EXPECT_EQ(as_json(read_record(stored))["data"], stored["data"]);
}

TEST(ModuleResult, GivesItsTypedPartsWhateverElseItHas) {
    const RecordData data = read_module_result(Json::parse(R"({"new_key": 1, "verdict": "fail", "managers": [],
        "master": null, "written": ["/f.json"], "ports": [{"host": "a", "status": "slow", "new_key": 1}],
        "not_checked": ["The cabling."], "not_checked_causes": ["no_cabling_plan"]})"));
    const RecordData kept = read_record(as_json(Record{"1", "health", "", RecordStatus::ok, "", data})).data;
    EXPECT_EQ(kept.verdict, VerdictKind::fail);
    EXPECT_TRUE(kept.managers_known && !kept.master);
    EXPECT_EQ(kept.written, Strings{"/f.json"});
    EXPECT_EQ(kept.ports.at(0).status, MeasuredStatus::slow);
    EXPECT_EQ(kept.not_checked.at(0).cause, SkipCause::no_cabling_plan);
}

TEST(Checks, OneThatTheTableLacksHasNoTraits) {
    EXPECT_TRUE(check_named("link_missing").is(Check::ends_are_cables));
    EXPECT_FALSE(check_named("link_of_a_later_release").is(Check::ends_are_cables));
    EXPECT_EQ(check_named("link_of_a_later_release").title, "link_of_a_later_release");
}

}  // namespace
}  // namespace ibkit::test
