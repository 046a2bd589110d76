#include "perftest/port_facts.h"

#include "support/support.h"

namespace ibkit::test {
namespace {

double ceiling(const rdma::LinkRate& rate, double slot_gts) {
    return perftest::PortFacts{{}, rate, {slot_gts, 16.0, 16, 16}}.ceiling_gbps().value_or(0);
}

TEST(Ceiling, IsTheLinksRateInASlotThatCarriesIt) { EXPECT_EQ(ceiling({200, 4, "HDR"}, 16), 200); }

TEST(Ceiling, AnOlderSlotLowersIt) { EXPECT_NEAR(ceiling({200, 4, "HDR"}, 8), 107.1, 0.1); }

TEST(Ceiling, TheLeastLinkOnTheWayToTheProcessorSetsIt) {
    const rdma::PcieLink gen6{64.0, 64.0, 16, 16};
    const perftest::PortFacts port{{}, rdma::LinkRate{800, 4, "XDR"}, gen6, {gen6, {}, {32.0, 32.0, 16, 16}}};
    EXPECT_NEAR(port.ceiling_gbps().value_or(0), 428.5, 0.1);
}

TEST(Ceiling, OlderLinksCarryLessThanTheirName) {
    EXPECT_EQ(ceiling({40, 4, "QDR"}, 16), 32);
    EXPECT_EQ(ceiling({40, 4, "FDR10"}, 16), 40);
    EXPECT_EQ(ceiling({56, 4, "FDR"}, 16), 54.5);
}

}  // namespace
}  // namespace ibkit::test
