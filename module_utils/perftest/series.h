#pragma once

#include <functional>

#include "perftest/perftest.h"

namespace ibkit::perftest {

struct SeriesTiming {
    std::chrono::seconds limit;  // of each end
    std::chrono::system_clock::time_point start;
    // If set, the ends meet their partners before perftest starts, and the first waits this long for that.
    std::optional<std::chrono::seconds> wait;
    // Whether all partners have been started by now. Then one that has not come soon will not come.
    std::function<bool()> all_started;
};

// What an end printed, or why it did not run.
struct EndRun {
    Output output = {};
    std::string failure = {};
    std::string error = {};
};

// Runs ends one after the other, up to the first that fails.
std::vector<EndRun> run_series(const Host& host, const std::vector<End>& ends, const SeriesTiming& timing);

Outcome judge(const End& end, const EndRun& run);

}  // namespace ibkit::perftest
