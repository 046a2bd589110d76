#include "performance/clusterkit.h"

#include "support/support.h"

namespace ibkit::test {
namespace {

TEST(ClusterKit, LatencyDoesNotMakeUpForAHostWithoutBandwidth) {
    const Strings hosts{"a", "b", "c", "d"};
    performance::KitMatrix bandwidth;
    performance::KitMatrix latency;
    bandwidth.figures[{"a", "b"}] = 392;
    latency.figures[{"a", "b"}] = latency.figures[{"c", "d"}] = 1.1;
    const performance::KitLimits limits{93, 2.1, {}};

    const auto findings = performance::judge_kit(bandwidth, latency, hosts, limits).findings;
    ASSERT_EQ(findings.size(), 1U);
    EXPECT_TRUE(mentions(findings[0].message, {"bandwidth figures for only 2 of 4", "none for c, d"}));
    EXPECT_TRUE(performance::judge_kit({}, latency, hosts, limits).findings.empty());
}

}  // namespace
}  // namespace ibkit::test
