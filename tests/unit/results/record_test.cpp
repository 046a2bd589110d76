#include "results/record.h"

#include "ansible/json.h"
#include "support/support.h"

namespace ibkit::test {
namespace {

Json record(const char* run, const char* stage, const char* host, const char* status = "ok") {
    return {{"run", run}, {"stage", stage}, {"host", host}, {"status", status}};
}

TEST(Records, ANewRunDropsTheOldOnes) {
    const Json old = Json::array({record("1", "check", "a"), record("1", "verify", "a")});
    const Json fresh = Json::array({record("2", "check", "a")});
    EXPECT_EQ(merge_records(old, fresh), fresh);
}

TEST(Records, AHostThatMissedARunDoesNotBringItsOldResults) {
    const Json stored = Json::array({record("2", "check", "a"), record("2", "check", "b", "unreachable")});
    const Json of_hosts =
        Json::array({record("2", "check", "a"), record("1", "check", "b"), record("1", "verify", "b")});
    EXPECT_EQ(merge_records(stored, of_hosts), stored);
}

TEST(Records, ANewRunCountsEvenIfTheControllersClockWentBack) {
    const Json fresh = Json::array({record("1", "check", "a")});
    EXPECT_EQ(merge_records(Json::array({record("2", "verify", "a")}), fresh), fresh);
}

TEST(Records, AHostThatIsLostReplacesItsEarlierSuccess) {
    const Json merged = merge_records(Json::array({record("1", "verify", "a")}),
                                      Json::array({record("", "verify", "a", "unreachable")}));
    EXPECT_EQ(merged, Json::array({record("1", "verify", "a", "unreachable")}));
}

TEST(Records, ANamedRunIgnoresAllOthersEvenWithoutItsCheck) {
    const Json old = Json::array({record("1", "check", "a"), record("", "verify", "a")});
    EXPECT_EQ(merge_records(old, Json::array(), "2"), Json::array());
    EXPECT_EQ(merge_records(old, Json::array({record("3", "check", "b"), record("", "prepare", "a")}), "2"),
              Json::array({record("2", "prepare", "a")}));
}

TEST(Records, OnlyTheKnownVersionIsRead) {
    const Json records = Json::array({record("1", "check", "a")});
    EXPECT_EQ(parse_records(render_records(records), "f"), records);
    EXPECT_TRUE(mentions(refusal([] { parse_records(R"({"version": 2, "records": []})", "/run.json"); }),
                         {"/run.json", "version 1"}));
}

}  // namespace
}  // namespace ibkit::test
