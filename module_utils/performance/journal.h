#pragma once

#include "ansible/json.h"

// What was planned and measured so far. ib_perf_plan keeps nothing else between its calls.
namespace ibkit::performance {

// How a host's end of a trial went. The journal stores the numbers.
enum class Ending { done, failed, no_handshake, unusable, lost, skipped };

// Whether a trial shared a link with another. The journal stores the numbers.
enum class Sharing { none, possible, certain };

// Bandwidth and then latency, from one of the testbed's ports to another.
struct Trial {
    size_t round = 0;  // from 1
    size_t sender = 0, receiver = 0;
    Ending sender_end = Ending::lost, receiver_end = Ending::lost;  // until the host's results are in
    std::optional<double> gbps = {}, latency_us = {}, p99_us = {};
    std::string sender_error = {}, receiver_error = {};
    size_t first_round = round, last_round = round;  // of its timetable
    std::optional<Sharing> sharing = {};             // set once others of its round may be gone from the journal

    const std::string& error() const { return sender_error.empty() ? receiver_error : sender_error; }
};

using Histogram = std::map<double, size_t>;  // how often each figure came
using PathKind = std::pair<double, size_t>;  // the ceiling, and a number for both ends' hardware and memory

// What remains of the trials that the journal no longer lists: see summary.h.
struct Summary {
    size_t trials = 0;
    size_t unknown_routes = 0;
    size_t unexplained = 0;  // that were a little behind, though all their parts are cleared
    std::map<PathKind, Histogram> gbps = {};
    std::map<size_t, Histogram> latency_us = {};  // by the number of switches, and the hardware
};

struct Journal {
    Json options;  // of the call that began it
    size_t rounds = 0;
    size_t first_timetable_rounds = 0;
    bool awaits_results = false;  // of the last timetable
    std::vector<Trial> trials = {};
    Summary summary = {};

    static Journal parse(const std::string& text, const std::string& file);
    std::string render() const;
};

// From ib_perftest on all hosts. Those of other timetables than the one that ends with `last_round` are passed over.
void take_results(std::vector<Trial>& trials, const std::vector<Json>& results, size_t last_round);

}  // namespace ibkit::performance
