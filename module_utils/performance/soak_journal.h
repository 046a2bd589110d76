#pragma once

#include "performance/journal.h"
#include "performance/soak_routes.h"

namespace ibkit::performance {

// The flows of a timetable that moved data, or of several that had the same.
struct Load {
    Flows flows;
    std::vector<double> gigabits;  // of each
};

// What a soak has planned and run so far.
struct SoakJournal {  // NOLINT(bugprone-exception-escape): a null Json allocates nothing
    Json options;     // of the call that began it
    size_t timetables = 0;
    long seconds = 0;             // of each
    size_t rounds = 0;            // the timetables that were handed out
    size_t loaded_rounds = 0;     // those in which a flow moved data
    std::vector<Flows> due = {};  // the first is running
    std::vector<Load> loads = {};
    std::map<Flow, std::string> failures = {};  // with the error
    std::set<size_t> lost = {};                 // ports whose hosts have dropped out
    std::set<size_t> left_out = {};             // those, and the ports that are of no further use

    static SoakJournal parse(const std::string& text, const std::string& file);
    std::string render() const;
    // Whether all of its ports are below that number.
    bool fits(size_t port_count) const;

    std::vector<Trial> running_trials() const;
    // Gives whether all flows have run.
    bool take_results(const std::vector<Json>& results);
};

}  // namespace ibkit::performance
