#include "perftest/series.h"

#include <thread>

#include "net/rendezvous.h"
#include "system/error.h"

namespace ibkit::perftest {
namespace {
constexpr std::chrono::seconds kWaitOnceAllStarted{10};
constexpr std::chrono::seconds kWaitBetweenEnds{30};  // both sides have just finished the same test

// Empty if the partner came.
std::optional<std::string> miss_partner(const End& end, bool is_first, const SeriesTiming& timing) {
    using std::chrono::steady_clock;
    auto deadline = steady_clock::now() + (is_first ? timing.wait.value_or(timing.limit) : kWaitBetweenEnds);
    const auto keep_waiting = [&] {
        if (is_first && timing.all_started()) deadline = std::min(deadline, steady_clock::now() + kWaitOnceAllStarted);
        return steady_clock::now() < deadline;
    };
    if (!end.peer) {
        if (net::await_caller(end.tcp_port, keep_waiting)) return std::nullopt;
        return cat("no client came to TCP port ", end.tcp_port);
    }
    const auto reason = net::call_host(*end.peer, end.tcp_port, keep_waiting);
    if (!reason) return std::nullopt;
    return cat("cannot reach ", *end.peer, " on TCP port ", end.tcp_port, " (", *reason, ")");
}

EndRun run_in_series(const Host& host, const End& end, bool is_first, const SeriesTiming& timing) {
    using namespace std::chrono;
    try {
        const auto missed = timing.wait ? miss_partner(end, is_first, timing) : std::nullopt;
        if (missed) return {{}, "handshake", *missed};
    } catch (const Error& error) {
        return {{}, "unusable", error.what()};
    }
    // The server listens meanwhile, in case the two clocks differ.
    if (end.peer) std::this_thread::sleep_until(timing.start);
    const seconds delay = std::max(seconds(0), ceil<seconds>(timing.start - system_clock::now()));
    return {run_end(host, end, timing.limit + delay)};
}

}  // namespace

std::vector<EndRun> run_series(const Host& host, const std::vector<End>& ends, const SeriesTiming& timing) {
    std::vector<EndRun> runs;
    for (const End& end : ends) {
        runs.push_back(run_in_series(host, end, runs.empty(), timing));
        if (!judge(end, runs.back()).error.empty()) break;
    }
    runs.resize(ends.size(), {{}, "skipped", "it did not run, since the end before it failed"});
    return runs;
}

Outcome judge(const End& end, const EndRun& run) {
    return run.failure.empty() ? judge(end, run.output) : Outcome{{}, run.error, run.failure};
}

}  // namespace ibkit::perftest
