#include "fabric/device_names.h"

#include "ansible/options.h"
#include "support/support.h"

namespace ibkit::test {
namespace {

std::string device_names_in(const Json& given) { return join(fabric::read_device_names(given, "maintenance"), "|"); }

TEST(DeviceNames, ArePartedInTextsAndInItemsAndGivenOnce) {
    EXPECT_EQ(device_names_in(nullptr), "");
    EXPECT_EQ(device_names_in(" ,\n"), "");
    EXPECT_EQ(device_names_in("a, b;c\r\nd,a"), "a|b|c|d");
    EXPECT_EQ(device_names_in(Json::array({"a;b", nullptr, " gpu-041 mlx5_2 "})), "a|b|gpu-041 mlx5_2");
}

TEST(DeviceNames, RangesExpand) {
    EXPECT_EQ(device_names_in("n[04-05],n[01, 03];m[08:09]"), "n04|n05|n01|n03|m08|m09");
    EXPECT_EQ(device_names_in("gpu-[01-02] mlx5_2"), "gpu-01 mlx5_2|gpu-02 mlx5_2");
    EXPECT_EQ(device_names_in("gpu-01 mlx5_[0,2]"), "gpu-01 mlx5_0|gpu-01 mlx5_2");
    EXPECT_EQ(device_names_in("n[1-2] n7  n[8-9]"), "n1|n2|n7|n8|n9");
    EXPECT_EQ(device_names_in("director/L[01-02]"), "director/L01|director/L02");
}

TEST(DeviceNames, DescriptionsOfSwitchesAndGuidsStayWhole) {
    EXPECT_EQ(device_names_in("a; MF0;leaf01:MQM8700/U1;b"), "a|MF0;leaf01:MQM8700/U1|b");
    EXPECT_EQ(device_names_in(Json::array({0xb8599f0300000011, "0002:c903:0000:0011"})),
              cat(0xb8599f0300000011, "|0002:c903:0000:0011"));
}

TEST(DeviceNames, RefusesWhatIsNoNameAndSaysWhere) {
    for (const Json& bad : {Json("n[1-"), Json("n1]"), Json("n[a]"), Json("n[2-1]"), Json("n[1-999]x[1-999]"),
                            Json("a[1-60000],b[1-60000]"), Json(std::string(300, 'n') + "[1-2]"), Json(1.5), Json(true),
                            Json{{"a", "b"}}}) {
        EXPECT_TRUE(mentions(refusal([&] { device_names_in(bad); }), {"maintenance has "})) << bad;
    }
}

TEST(DeviceNames, ATextGivenForAListOptionKeepsItsRanges) {
    const Json table{{"names", {{"type", "list"}, {"elements", "str"}}}};
    EXPECT_EQ(validate_options(table, {{"names", "n[01,03], m[,k"}})["names"], Json::array({"n[01,03]", "m[", "k"}));
}

TEST(DeviceNames, BlanksPartNamesOnlyWhereTheWholeMeansNothingAndEachWordDoes) {
    fabric::KnownDevices known;
    known.add({"n4", "n5", "rack", "one", "rack one"});
    const Strings names{"n4 N5.example.org", "rack one", "n4 mlx5_9", "n6"};
    EXPECT_EQ(join(known.resolve(names), "|"), "n4|N5.example.org|rack one|n4 mlx5_9|n6");
    EXPECT_EQ(join(known.unmatched(names), "|"), "n4 mlx5_9|n6");
}

}  // namespace
}  // namespace ibkit::test
