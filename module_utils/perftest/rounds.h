#pragma once

#include "perftest/series.h"

namespace ibkit::perftest {

// Runs a host's part of a timetable: its rounds in order, and the series of a round side by side, each in a process of
// its own that hands its outcome to `keep`. A series starts once its partner has reached the same round, and the tests
// that it comes after have ended. No clock decides that.
void run_rounds(const Host& host, const std::vector<Series>& all, const SeriesTiming& timing,
                const std::function<void(const Series&, const std::vector<EndRun>&)>& keep);

}  // namespace ibkit::perftest
