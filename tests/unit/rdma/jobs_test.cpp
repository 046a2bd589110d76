#include "rdma/jobs.h"

#include "support/support.h"

namespace ibkit::test {
namespace {

TEST(RdmaJobs, AreTheProgramsOfOtherUsersThanRootThatHaveAVerbsDeviceOpen) {
    const TestHost machine;
    const auto start = [&](int process, const char* name, int user, const char* file) {
        machine.add({{cat("/proc/", process, "/comm"), cat(name, "\n")},
                     {cat("/proc/", process, "/status"), cat("Name:\t", name, "\nUid:\t", user, "\t0\t0\t0\n")},
                     {cat("/proc/", process, "/fd/0"), "->/dev/null"},
                     {cat("/proc/", process, "/fd/7"), cat("->", file)}});
    };
    start(1, "ibacm", 0, "/dev/infiniband/uverbs0");
    start(2, "lmp", 1000, "/home/uverbs0");
    start(3, "exporter", 998, "/dev/infiniband/umad0");
    EXPECT_EQ(rdma::read_job_names(machine.files()), Strings());

    start(4, "lmp", 1000, "/dev/infiniband/uverbs0");
    start(5, "lmp", 1000, "/dev/infiniband/uverbs1");
    start(6, "{{a}}\x1b", 1001, "/dev/infiniband/uverbs1");
    EXPECT_EQ(rdma::read_job_names(machine.files()), Strings({"lmp", "??a???"}));
}

}  // namespace
}  // namespace ibkit::test
