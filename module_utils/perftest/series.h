#pragma once

#include <functional>

#include "perftest/perftest.h"

namespace ibkit::perftest {

// Ends that run one after the other.
struct Series {
    size_t first = 0;  // its place in the list of all ends
    std::vector<End> ends;
    bool unusable = false;
};

// Throws if the ends cannot run together.
std::vector<Series> into_series(const std::vector<End>& ends);

constexpr std::chrono::seconds kWaitBetweenEnds{30};  // both sides have just finished the same test

struct SeriesTiming {
    std::chrono::seconds limit;  // of each end
    std::chrono::system_clock::time_point start;
    // If set, the ends meet their partners before perftest starts, and the first waits this long for that.
    std::optional<std::chrono::seconds> wait;
    // Whether all partners have been started by now. Then one that has not come soon will not come.
    std::function<bool()> all_started;
};

std::chrono::seconds time_until_start(const SeriesTiming& timing);
// From the start of its first end.
std::chrono::seconds longest_run(const Series& series, const SeriesTiming& timing);
// Begins the wait. The function tells whether it still goes on.
std::function<bool()> wait_for_partners(const SeriesTiming& timing);
// `reason` is why a client's last call failed.
std::string describe_missed_partner(const End& end, const std::string& reason);

// What an end printed, or why it did not run.
struct EndRun {
    Output output = {};
    std::string failure = {};
    std::string error = {};
};

std::vector<EndRun> with_the_rest_skipped(std::vector<EndRun> runs, size_t count);

// Runs ends one after the other, up to the first that fails.
std::vector<EndRun> run_series(const Host& host, const std::vector<End>& ends, const SeriesTiming& timing);

Outcome judge(const End& end, const EndRun& run);

}  // namespace ibkit::perftest
