#include "results/record.h"

#include "ansible/json.h"
#include "support/support.h"

namespace ibkit::test {
namespace {

Json record(const char* run, const char* stage, const char* host, const char* status = "ok") {
    return {{"run", run},       {"stage", stage}, {"host", host},
            {"status", status}, {"message", ""},  {"data", Json::object()}};
}

Json merge(const Json& stored, const Json& added, const std::string& run = "") {
    return as_json(merge_records(read_record_list(stored), read_record_list(added), run));
}

TEST(Records, ANewRunDropsTheOldOnes) {
    const Json old = Json::array({record("1", "check", "a"), record("1", "verify", "a")});
    const Json fresh = Json::array({record("2", "check", "a")});
    EXPECT_EQ(merge(old, fresh), fresh);
}

TEST(Records, AHostThatMissedARunDoesNotBringItsOldResults) {
    const Json stored = Json::array({record("2", "check", "a"), record("2", "check", "b", "unreachable")});
    const Json of_hosts =
        Json::array({record("2", "check", "a"), record("1", "check", "b"), record("1", "verify", "b")});
    EXPECT_EQ(merge(stored, of_hosts), stored);
}

TEST(Records, ANewRunCountsEvenIfTheControllersClockWentBack) {
    const Json fresh = Json::array({record("1", "check", "a")});
    EXPECT_EQ(merge(Json::array({record("2", "verify", "a")}), fresh), fresh);
}

TEST(Records, AHostThatIsLostReplacesItsEarlierSuccess) {
    const Json merged =
        merge(Json::array({record("1", "verify", "a")}), Json::array({record("", "verify", "a", "unreachable")}));
    EXPECT_EQ(merged, Json::array({record("1", "verify", "a", "unreachable")}));
}

TEST(Records, ANamedRunIgnoresAllOthersEvenWithoutItsCheck) {
    const Json old = Json::array({record("1", "check", "a"), record("", "verify", "a")});
    EXPECT_EQ(merge(old, Json::array(), "2"), Json::array());
    EXPECT_EQ(merge(old, Json::array({record("3", "check", "b"), record("", "reboot", "a")}), "2"),
              Json::array({record("2", "reboot", "a")}));
}

TEST(Records, OnlyTheKnownVersionIsRead) {
    const Json records = Json::array({record("1", "check", "a")});
    EXPECT_EQ(as_json(parse_records(render_records(read_record_list(records)), "f")), records);
    EXPECT_TRUE(mentions(refusal([] { parse_records(R"({"version": 2, "records": []})", "/run.json"); }),
                         {"/run.json", "version 1"}));
}

}  // namespace
}  // namespace ibkit::test
