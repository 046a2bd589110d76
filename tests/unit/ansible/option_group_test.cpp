#include "options/ib_ipoib.h"
#include "options/ib_repo.h"
#include "options/ib_switch_fw.h"
#include "support/support.h"

namespace ibkit::test {
namespace {

TEST(OptionStructs, HaveTheManualsDefaultsAndNothingForTheRest) {
    const auto options = parse_options<IbRepoOptions>({{"gpg_keys", "a, b"}, {"pin", ""}});
    EXPECT_EQ(options.state, "present");
    EXPECT_EQ(options.gpg_keys, (Strings{"a", "b"}));
    EXPECT_EQ(options.within(options.priority, 1, 2), std::nullopt);
    EXPECT_EQ(options.pin, std::nullopt);
    EXPECT_TRUE(options.is_given(options.pin));
    EXPECT_FALSE(options.is_given(options.url));
}

TEST(OptionStructs, ACheckNamesTheOptionAndItsPlaceAlsoInACopy) {
    const auto options = parse_options<IbIpoibOptions>(Json::parse(
        R"({"interfaces": [{}, {"iface": "a b", "mtu": 1, "routes": [{"to": "default", "metric": -1}]}]})"));
    const std::vector copies = options.interfaces;
    const auto& item = copies.at(1);
    EXPECT_EQ(refusal([&] { item.within(item.mtu, 68, 99); }), "interfaces[1].mtu is 1, but must be from 68 to 99.");
    EXPECT_TRUE(mentions(refusal([&] { item.word(item.name); }), {"interfaces[1].name", "one word"}));
    for (const auto& route : item.routes.value_or(std::vector<IbIpoibOptions::InterfacesItem::RoutesItem>()))
        EXPECT_EQ(route.place_of(route.metric), "interfaces[1].routes[0].metric");
}

TEST(OptionStructs, AFragmentsOptionsAreABaseClass) {
    const auto options = parse_options<IbSwitchFwOptions>({{"images", "/fw.bin"}, {"max_fail_percentage", 100.5}});
    const RolloutOptions& rollout = options;
    EXPECT_EQ(options.images, std::vector<Json>{"/fw.bin"});
    EXPECT_EQ(rollout.within(rollout.batch_size, 1, 9), 2);
    EXPECT_EQ(refusal([&] { rollout.within(rollout.max_fail_percentage, 0, 100); }),
              "max_fail_percentage is 100.5, but must be from 0 to 100.");
}

TEST(OptionStructs, ACheckRefusesAValueThatIsNotAMember) {
    const auto options = parse_options<IbRepoOptions>(Json::object());
    const std::optional<long> copy = options.priority;
    EXPECT_THROW(options.within(copy, 1, 2), std::logic_error);
}

}  // namespace
}  // namespace ibkit::test
