#include "perftest/series.h"

#include <thread>

#include "net/rendezvous.h"
#include "system/error.h"

namespace ibkit::perftest {
namespace {
constexpr std::chrono::seconds kWaitOnceAllStarted{10};

void refuse_shared_ports(const std::vector<Series>& all) {
    std::map<std::pair<std::optional<long>, int>, const End*> listeners;
    for (const Series& series : all) {
        decltype(listeners) own;
        for (const End& end : series.ends) {
            if (end.peer) continue;
            if (const auto other = listeners.find({end.round, end.tcp_port}); other != listeners.end()) {
                throw Error(end.place, " and ", other->second->place, " both listen on TCP port ", end.tcp_port,
                            ". Give each its own tcp_port.");
            }
            own.emplace(std::pair(end.round, end.tcp_port), &end);
        }
        listeners.merge(own);
    }
}

// Empty if the partner came.
std::optional<std::string> miss_partner(const End& end, bool is_first, const SeriesTiming& timing) {
    using std::chrono::steady_clock;
    const auto deadline = steady_clock::now() + kWaitBetweenEnds;
    const std::function<bool()> keep_waiting =
        is_first ? wait_for_partners(timing) : [&] { return steady_clock::now() < deadline; };
    if (!end.peer) {
        if (net::await_caller(end.tcp_port, keep_waiting)) return std::nullopt;
        return describe_missed_partner(end, "");
    }
    const auto reason = net::call_host(*end.peer, end.tcp_port, keep_waiting);
    if (!reason) return std::nullopt;
    return describe_missed_partner(end, *reason);
}

EndRun run_in_series(const Host& host, const End& end, bool is_first, const SeriesTiming& timing) {
    try {
        const auto missed = timing.wait ? miss_partner(end, is_first, timing) : std::nullopt;
        if (missed) return {{}, "handshake", *missed};
    } catch (const Error& error) {
        return {{}, "unusable", error.what()};
    }
    // The server listens meanwhile, in case the two clocks differ.
    if (end.peer) std::this_thread::sleep_until(timing.start);
    return {run_end(host, end, timing.limit + time_until_start(timing))};
}

}  // namespace

std::vector<Series> into_series(const std::vector<End>& ends) {
    std::vector<Series> all;
    for (size_t index = 0; index < ends.size(); ++index) {
        const End& end = ends[index];
        if (end.round.has_value() != ends[0].round.has_value())
            throw Error("Only one of ", ends[0].place, " and ", end.place,
                        " has a round. Give one to all ends, or to none.");
        if (all.empty() || !end.follows) {
            all.push_back({index, {}});
        } else if (end.round != all.back().ends[0].round) {
            throw Error(end.place, " follows an end of another round. Give both the same round.");
        }
        all.back().ends.push_back(end);
    }
    refuse_shared_ports(all);
    return all;
}

std::chrono::seconds time_until_start(const SeriesTiming& timing) {
    using namespace std::chrono;
    return std::max(seconds(0), ceil<seconds>(timing.start - system_clock::now()));
}

std::chrono::seconds longest_run(const Series& series, const SeriesTiming& timing) {
    return (timing.limit + 3 * kWaitBetweenEnds) * static_cast<long>(series.ends.size());
}

std::function<bool()> wait_for_partners(const SeriesTiming& timing) {
    using std::chrono::steady_clock;
    return [&timing, deadline = steady_clock::now() + timing.wait.value_or(timing.limit)]() mutable {
        if (timing.all_started()) deadline = std::min(deadline, steady_clock::now() + kWaitOnceAllStarted);
        return steady_clock::now() < deadline;
    };
}

std::string describe_missed_partner(const End& end, const std::string& reason) {
    if (!end.peer) return cat("no client came to TCP port ", end.tcp_port);
    return cat("cannot reach ", *end.peer, " on TCP port ", end.tcp_port, " (", reason, ")");
}

std::vector<EndRun> with_the_rest_skipped(std::vector<EndRun> runs, size_t count) {
    runs.resize(count, {{}, "skipped", "it did not run, since the end before it failed"});
    return runs;
}

std::vector<EndRun> run_series(const Host& host, const std::vector<End>& ends, const SeriesTiming& timing) {
    std::vector<EndRun> runs;
    for (const End& end : ends) {
        runs.push_back(run_in_series(host, end, runs.empty(), timing));
        if (!judge(end, runs.back()).error.empty()) break;
    }
    return with_the_rest_skipped(std::move(runs), ends.size());
}

Outcome judge(const End& end, const EndRun& run) {
    return run.failure.empty() ? judge(end, run.output) : Outcome{{}, run.error, run.failure};
}

}  // namespace ibkit::perftest
