#include "report/from_records.h"

#include "ansible/json.h"
#include "support/support.h"

namespace ibkit::test {
namespace {
using namespace report;

Json record(const char* run, const char* stage, const char* host, const char* status = "ok") {
    return {{"run", run}, {"stage", stage}, {"host", host}, {"status", status}};
}

TEST(RunReport, NamesTheStageAtWhichEachHostStopped) {
    const Json records = Json::array({record("1", "check", "a"), record("1", "prepare", "a", "failed"),
                                      record("1", "reboot", "a", "blocked"), record("1", "check", "b")});
    const Report report = build_report(read_record_list(records), {"a", "b", "c"}, {});
    EXPECT_EQ(report.verdict(), "fail");
    EXPECT_TRUE(mentions(report.findings.at(0).message, {"a failed in the stage prepare"}));
    EXPECT_TRUE(mentions(report.findings.at(1).message, {"b has no record of the stage prepare"}));
    EXPECT_TRUE(mentions(report.findings.at(2).message, {"c has no record of the stage check"}));
}

Json with_data(Json record, const Json& data) {
    record["data"] = data;
    return record;
}

Json finding(const char* check, const char* severity = "error") {
    return Json::array({{{"check", check}, {"severity", severity}, {"message", "text"}}});
}

// The checks that a run of one host without ports finds, given the fabric's records and the host's findings.
Strings checks_with(Json records, const Json& host_findings = Json::array(), const Settings& settings = {}) {
    for (const char* stage : {"check", "prepare", "reboot", "subnet_managers", "configure"})
        records.push_back(record("1", stage, "a"));
    records.push_back(record("1", "verify", "a"));
    records.push_back(with_data(record("1", "host_checks", "a"), {{"findings", host_findings}}));
    Strings checks;
    for (const auto& one : build_report(read_record_list(records), {"a"}, settings).findings)
        checks.push_back(one.check);
    return checks;
}

TEST(RunReport, AFabricThatWasNotScannedNeverPassesUnlessTheScanIsOff) {
    EXPECT_TRUE(has_item(checks_with(Json::array()), "stage_missing"));
    EXPECT_TRUE(has_item(checks_with(Json::array({record("1", "health", "", "failed")})), "fabric_not_scanned"));
    EXPECT_FALSE(has_item(checks_with(Json::array(), Json::array(), {.fabric = false}), "stage_missing"));
}

TEST(RunReport, WithoutAMasterThatIsTheOneFinding) {
    const Json scan = {{"master", nullptr}, {"findings", finding("no_master")}};
    EXPECT_EQ(checks_with(Json::array({with_data(record("1", "master", ""), scan)})), Strings{"no_master"});
}

TEST(RunReport, ARunWithoutMeasurementsNeverPasses) {
    const Json scanned = Json::array({record("1", "health", "")});
    EXPECT_EQ(checks_with(scanned), Strings{"not_measured"});
    EXPECT_EQ(checks_with(scanned, finding("port_state")), (Strings{"port_state", "not_measured"}));
}

}  // namespace
}  // namespace ibkit::test
