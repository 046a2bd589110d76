#pragma once

#include <limits>

#include "performance/journal.h"
#include "performance/testbed.h"

// What the trials so far prove. A bad trial casts doubt on all parts of its path. Only a trial of that round or a later
// one clears a part again, by carrying through it what the bad one should have.
namespace ibkit::performance {

struct Limits {
    double floor_percent = 85;
    double peer_percent = 93;
    double latency_warning_us = 2;
    double latency_p99_us = 4.2;
    double latency_peer_factor = 2.1;
};

inline constexpr double kLatencyOfASwitchUs = 0.25;  // what each one after the first adds to the limits
inline double latency_of_further_switches(const Path& path) {
    return kLatencyOfASwitchUs * static_cast<double>(std::max<size_t>(path.switches, 1) - 1);
}

inline constexpr size_t kTestsToBlame = 3;
inline constexpr double kAnyTraffic = 1e-9;  // Gb/s: what clears a part of a test that failed

enum class Grade {
    none,  // it tells nothing: a host dropped out, the handshake failed, or it was slow on a link that it shared
    good,
    marginal,  // behind its peers, but by no more than noise may explain
    slow,
    failed,
};

enum class LatencyGrade { none, warning, error };

struct Reading {
    const Trial* trial = nullptr;
    Path path;
    double floor = 0;  // Gb/s
    double limit = 0;  // below which it is bad
    Sharing sharing = Sharing::none;
    bool crowded = false;  // it is known to have shared a link
    bool quiet = false;    // sharing is ruled out, or at least unlikely
    Grade grade = Grade::none;
    LatencyGrade latency_grade = LatencyGrade::none;
    double lateness = 0;          // its latency, as a share of the nearest limit
    std::vector<Part> open = {};  // of a bad one: the parts that are not cleared since
    bool explained = false;       // by a part that is confirmed faulty

    bool was_started() const;  // on both hosts
    bool was_run() const { return was_started() && trial->sender_end != Ending::no_handshake; }
    bool has_figures() const;
    double gbps() const { return has_figures() ? trial->gbps.value_or(0) : 0; }
    // The limit up to which it clears its parts. A slow one shows only that they carry something.
    double carried() const {
        if (is_bad()) return std::min(gbps(), kAnyTraffic);
        return grade == Grade::good ? std::max(gbps(), path.ceiling) : gbps();
    }
    bool latency_counts() const { return has_figures() && !crowded && !explained; }
    bool is_bad() const { return grade >= Grade::marginal; }
    bool is_far_behind() const { return grade >= Grade::slow; }
    bool is_unexplained() const { return is_bad() && !explained && open.empty(); }
    size_t partner_of(size_t port) const { return trial->sender == port ? trial->receiver : trial->sender; }
};
using Readings = std::vector<const Reading*>;

// Whether they are of more than one timetable. In a single one, a host that was started too late misses all partners.
inline bool spans_timetables(const Readings& readings) {
    return !readings.empty() && readings.front()->trial->first_round != readings.back()->trial->first_round;
}

struct PartState {
    bool planned = false;  // some trial was to have it to itself
    double best = 0;       // the most that it has carried, at any time
    bool proven = false;   // by a good trial that asked as much of it as any can
    Readings doubts;       // the unexplained readings in which it is open
    Readings evidence;     // of a whole: those that confirm it faulty
};

struct PortState {
    Readings readings;
    bool lost = false;                        // with its host
    std::optional<std::string> unusable;      // why
    const Reading* dropped_out_in = nullptr;  // the first that found it lost or unusable
    bool answered = false, called = false;    // in a handshake, as the receiver and as the sender
    Readings unanswered;                      // handshakes that failed at this receiver
    Readings unheard;                         // and from this sender, to receivers that others reach
    Readings late;                            // since its last good latency
    Readings high_latency;                    // those of them whose partners do much better elsewhere
    double least_lateness = std::numeric_limits<double>::infinity();

    bool is_out() const { return lost || unusable; }
    bool cannot_answer() const { return !answered && spans_timetables(unanswered); }
    bool cannot_call() const { return !called && spans_timetables(unheard); }
    bool did_much_better_than(const Reading& one) const { return 1.15 * least_lateness < one.lateness; }
    bool is_late() const { return high_latency.size() >= kTestsToBlame; }
};

// The pairs of one kind of hardware.
struct Peers {
    double limit = 0;      // Gb/s: below this a pair stands out from them
    double far_limit = 0;  // and below this, by more than noise
    size_t low = 0;        // figures that are below the floor, but do not stand out
    size_t high = 0;       // figures at the floor or above
};

class Analysis {
  public:
    Analysis(const Testbed& bed, const std::vector<Trial>& trials, Summary rest, const Limits& bounds);
    Analysis(const Analysis&) = delete;
    Analysis& operator=(const Analysis&) = delete;
    ~Analysis() = default;

    const Testbed& testbed;
    const Summary summary;  // of the trials that have no reading
    const Limits limits;
    std::vector<Reading> readings;
    std::vector<PartState> parts;
    std::vector<PortState> ports;
    std::map<PathKind, Peers> peers;
    // By sender and receiver: a pair's readings that were far behind and have no culprit, since its last good one.
    std::map<std::pair<size_t, size_t>, Readings> slow_pairs;
    bool any_good = false;
    size_t marginal_tests_to_blame = 0;

    size_t trial_count() const { return readings.size() + summary.trials; }
    PathKind kind_of(const Path& path) const;
    // Latencies are compared within this.
    size_t latency_kind_of(const Path& path) const;
    // Whether the reading is good, and asked as much of this part of its path as any can.
    bool proves(const Reading& reading, Part part) const;
    bool is_confirmed_faulty(Part part) const { return !parts[testbed.whole(part)].evidence.empty(); }
    // How many pairs on unknown routes may run at once, and still be taken not to meet.
    size_t quiet_pairs() const { return std::max<size_t>(1, ports.size() / 16); }

  private:
    void follow_ports();
    void compare_peers();
    void grade_bandwidth();
    void grade_latency();
};

}  // namespace ibkit::performance
