#pragma once

#include "system/text.h"

namespace ibkit::perftest {

// One row of perftest's results, in Gb/s and microseconds. A test fills only the fields that it measures.
struct PerftestRow {
    long message_bytes = 0;
    long iterations = 0;
    std::optional<double> average_gbps, peak_gbps;
    std::optional<double> minimum_us, maximum_us, typical_us, average_us, p99_us;
};

// Reads the text table, or a file of --out_json, valid or not. Lines that are not results are passed over.
std::vector<PerftestRow> parse_perftest_output(const std::string& output);

}  // namespace ibkit::perftest
