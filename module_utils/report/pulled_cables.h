#pragma once

#include "report/report.h"

namespace ibkit::report {

// The finding that tells best of a cable, as an index into the report's, and the cable's index among its places.
struct ToldAt {
    size_t finding;
    size_t place = 0;
};

// A cable without a link shows in the scan, on its host, on that host's neighbour and in the measurements. For each
// finding that only tells of it again, this gives the one that tells best, which is at least as severe.
std::map<size_t, ToldAt> find_repeats(const Report& report);

}  // namespace ibkit::report
