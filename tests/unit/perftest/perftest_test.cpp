#include "perftest/perftest.h"

#include "support/support.h"

namespace ibkit::test {
namespace {
using namespace perftest;

class PerftestSamples : public WithSamples {
  protected:
    static std::vector<PerftestRow> rows(const std::string& name) {
        return parse_perftest_output(sample("perftest/" + name));
    }
};

End client() {
    End end;
    end.test = "write_bw";
    end.peer = "node02";
    return end;
}

TEST_F(PerftestSamples, GigabitsAreTakenAsTheyAre) {
    const auto all = rows("read-bw-gbits-table.txt");
    ASSERT_EQ(all.size(), 23);
    EXPECT_EQ(all[12].message_bytes, 8192);
    EXPECT_EQ(all[12].peak_gbps, 125.80);
    EXPECT_EQ(all[12].average_gbps, 116.65);
}

TEST_F(PerftestSamples, MegabytesAreTwoToTheTwenty) {
    const auto all = rows("write-bw-8m-interleaved.txt");
    ASSERT_EQ(all.size(), 1);
    EXPECT_NEAR(all[0].average_gbps.value(), 201.80, 0.01);
    EXPECT_EQ(all[0].iterations, 20000);
}

TEST_F(PerftestSamples, InterleavedEndsGiveEachRowOnce) {
    const auto all = rows("write-bw-all-sizes-interleaved.txt");
    ASSERT_EQ(all.size(), 23);
    EXPECT_NEAR(all.back().average_gbps.value(), 194.96, 0.01);
}

TEST_F(PerftestSamples, LatencyColumnsAreFoundByTheirHeadings) {
    const PerftestRow row = rows("read-lat-table.txt").at(0);
    EXPECT_EQ(row.minimum_us, 5.35);
    EXPECT_EQ(row.maximum_us, 11.78);
    EXPECT_EQ(row.typical_us, 5.49);
    EXPECT_EQ(row.average_us, 5.50);
    EXPECT_EQ(row.p99_us, 5.74);
}

TEST_F(PerftestSamples, GoodRowsDoNotSaveARunThatFailed) {
    EXPECT_EQ(rows("write-bw-gbits-fails-midway.txt").size(), 16);
    const Outcome outcome = judge(client(), {1, sample("perftest/write-bw-gbits-fails-midway.txt")});
    EXPECT_FALSE(outcome.row);
    EXPECT_TRUE(mentions(outcome.error, {"Completion with error"}));
}

TEST_F(PerftestSamples, TheJsonFilesUnitIsWorkedOut) {
    const PerftestRow row = rows("write-bw.json").at(0);
    EXPECT_EQ(row.message_bytes, 65536);
    EXPECT_NEAR(row.average_gbps.value(), 18.70, 0.01);
}

// Field fault: the output is not what it seems. This test and the next two.
TEST(Perftest, ReadsTheInvalidJsonOfOldReleases) {
    const auto all = parse_perftest_output(
        "{\nresults: {\nMsgSize: 65536,\nn_iterations: 5000,\nBW_average: 97.50,\nMsgRate: 0.185966,\n}\n}\n");
    EXPECT_EQ(all.at(0).average_gbps, 97.50);
}

TEST(Perftest, ATimedRunHasNoPeakAndNoTypicalLatency) {
    const auto bandwidth = parse_perftest_output(
        " #bytes #iterations BW peak[MiB/sec] BW average[MiB/sec] MsgRate[Mpps]\n"
        "Conflicting CPU frequency values\n 65536 900 0.00 1000.00 0.016\n");
    EXPECT_EQ(bandwidth.at(0).peak_gbps, std::nullopt);
    EXPECT_NEAR(bandwidth.at(0).average_gbps.value(), 8.39, 0.01);
    const auto latency = parse_perftest_output(" #bytes #iterations t_avg[usec] tps average\n 2 900 1.25 400000\n");
    EXPECT_EQ(latency.at(0).average_us, 1.25);
    EXPECT_EQ(latency.at(0).typical_us, std::nullopt);
}

TEST(Perftest, ARunWithoutARowIsAFailure) {
    EXPECT_TRUE(mentions(judge(client(), {0, "RDMA_Write BW Test\n"}).error, {"no result"}));
}

}  // namespace
}  // namespace ibkit::test
