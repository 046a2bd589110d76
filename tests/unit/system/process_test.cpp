#include <csignal>

#include "support/support.h"
#include "system/job.h"
#include "system/lock.h"
#include "system/wait.h"

namespace ibkit::test {
namespace {
using namespace std::chrono_literals;

const Tools real_tools;

bool has_ended(const std::string& pid) {
    return wait_until(10s, [&] {
        const auto status = Files().attribute(cat("/proc/", trim(pid), "/stat"));
        return !status || contains(*status, ") Z ");
    });
}

TEST(Process, ArgumentsStayText) {
    EXPECT_EQ(real_tools.check({{"printf", "%s|", "a b", "$(id)", "\"'\"", ""}}), "a b|$(id)|\"'\"||");
}

TEST(Process, KeepsTheStreamsApartAndGivesTheStatus) {
    const Output output =
        real_tools.run({{"sh", "-c", "echo $LC_ALL $EXTRA; echo bad >&2; exit 3"}, 10s, "", {{"EXTRA", "x"}}});
    EXPECT_EQ(output.out, "C x\n");
    EXPECT_EQ(output.err, "bad\n");
    EXPECT_EQ(output.status, 3);
}

TEST(Process, PassesMoreInputThanAPipeHolds) {
    const std::string input(300'000, 'x');
    EXPECT_EQ(real_tools.run({{"cat"}, 60s, input}).out, input);
    EXPECT_TRUE(real_tools.run({{"true"}, 60s, input}).ok());
}

TEST(Process, TheTimeLimitEndsItsChildrenToo) {
    const Output output = real_tools.run({{"sh", "-c", "sleep 100 & echo $!; wait"}, 1s});
    EXPECT_TRUE(output.timed_out);
    EXPECT_TRUE(has_ended(output.out));
}

TEST(Process, DoesNotWaitForADaemonThatHoldsItsOutput) {
    const Output output = real_tools.run({{"sh", "-c", "sleep 100 & echo $!"}, 50s});
    EXPECT_TRUE(output.ok());
    EXPECT_EQ(::kill(parse_integer<pid_t>(trim(output.out)).value(), SIGKILL), 0);
}

TEST(Process, ACommandCanBeTerminated) {
    EXPECT_EQ(real_tools.run({{"perl", "-e", "kill TERM => $$; sleep 5"}}).status, 128 + SIGTERM);
}

TEST(Process, NamesAMissingProgram) { EXPECT_THROW(real_tools.run({{"ibkit-no-such-program"}}), MissingTool); }

TEST(Job, IsCollectedByItsName) {
    const TestHost machine;
    Job(machine.host(), "a").start([] { return real_tools.run({{"sh", "-c", "echo done; exit 7"}}); });
    const Output output = Job(machine.host(), "a").collect();
    EXPECT_EQ(output.out, "done\n");
    EXPECT_EQ(output.status, 7);
}

TEST(Job, OneThatWasKilledCountsAsFailed) {
    const TestHost machine;
    const Job job(machine.host(), "a");
    job.start([] {
        ::raise(SIGKILL);
        return Output();
    });
    EXPECT_FALSE(job.collect().ok());
}

TEST(Job, HoldsTheStartersLocksUntilItIsCancelled) {
    const TestHost machine;
    const Job job(machine.host(), "a");
    const std::string pid_file = machine.files().outside("/pid");
    {
        const Descriptor lock = take_lock(machine.host(), "card");
        job.start([&] { return real_tools.run({{"sh", "-c", "echo $$ >\"$0\"; exec sleep 100", pid_file}}); });
    }
    ASSERT_TRUE(wait_until(10s, [&] { return machine.files().read("/pid").value_or("").ends_with('\n'); }));
    EXPECT_TRUE(mentions(refusal([&] { (void)take_lock(machine.host(), "card", 0s); }), {"Another run", "card"}));
    EXPECT_TRUE(mentions(refusal([&] { job.start([] { return Output(); }); }), {"still running"}));

    job.cancel();
    EXPECT_TRUE(has_ended(machine.files().attribute("/pid").value()));
    EXPECT_TRUE(take_lock(machine.host(), "card", 5s));
}

}  // namespace
}  // namespace ibkit::test
