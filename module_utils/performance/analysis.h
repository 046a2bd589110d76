#pragma once

#include "performance/journal.h"
#include "performance/testbed.h"

// What the trials so far prove. A figure clears all parts on its path up to that figure. So a bad trial points to the
// parts that have never carried what it should have, and if there is only one, it is evidence against that.
namespace ibkit::performance {

struct Limits {
    double floor_percent = 85;
    double peer_percent = 93;
    double latency_warning_us = 2;
    double latency_p99_us = 4.2;
    double latency_peer_factor = 2.1;
};

enum class Grade {
    none,  // it tells nothing: a host dropped out, the handshake failed, or it was slow on a link that it shared
    good,
    marginal,  // above the floor, but behind its peers
    slow,
    failed,
};

enum class LatencyGrade { none, warning, error };

struct Reading {
    const Trial* trial = nullptr;
    Path path;
    double floor = 0;  // Gb/s
    double limit = 0;  // the floor, or the share of the best such pair if that is more
    Sharing sharing = Sharing::none;
    bool crowded = false;  // it is known to have shared a cable or a slot
    bool quiet = false;    // sharing is ruled out, or at least unlikely
    Grade grade = Grade::none;
    LatencyGrade latency_grade = LatencyGrade::none;
    std::vector<Part> open = {};  // of a bad one: the parts that are not cleared
    bool explained = false;       // by a part that is confirmed faulty

    bool was_started() const;  // on both hosts
    bool was_run() const { return was_started() && trial->sender_end != Ending::no_handshake; }
    bool has_figures() const;
    bool latency_counts() const { return has_figures() && !crowded && !explained; }
    bool is_bad() const { return grade >= Grade::marginal; }
    bool is_unexplained() const { return is_bad() && !explained && open.empty(); }
    size_t partner_of(size_t port) const { return trial->sender == port ? trial->receiver : trial->sender; }
};
using Readings = std::vector<const Reading*>;

// Whether these bad readings are too many to be chance.
bool is_repeated(const Readings& readings);

// Whether they are of more than one timetable. In a single one, a host that was started too late misses all partners.
inline bool spans_timetables(const Readings& readings) {
    return !readings.empty() && readings.front()->trial->first_round != readings.back()->trial->first_round;
}

struct PartState {
    bool planned = false;      // some trial was to have it to itself
    double best = 0;           // the most that it has carried
    bool proven = false;       // by a good trial that asked as much of it as any can
    Readings suspect_results;  // unexplained bad readings in which it is open
    Readings evidence;         // of a whole: bad readings in which it alone is open
    bool confirmed_faulty = false;
};

struct PortState {
    Readings readings;
    bool lost = false;                                // with its host
    std::optional<std::string> unusable;              // why
    const Reading* dropped_out_in = nullptr;          // the first that found it lost or unusable
    bool answered = false, called = false;            // in a handshake, as the receiver and as the sender
    Readings unanswered;                              // handshakes that failed at this receiver
    Readings unheard;                                 // and from this sender, to receivers that others reach
    LatencyGrade latency_grade = LatencyGrade::none;  // of its best reading
    Readings high_latency;                            // with partners that do better elsewhere

    bool is_out() const { return lost || unusable; }
    bool cannot_answer() const { return !answered && spans_timetables(unanswered); }
    bool cannot_call() const { return !called && spans_timetables(unheard); }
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
    // By sender and receiver: the bad readings of a pair whose parts are all cleared, since its last good one.
    std::map<std::pair<size_t, size_t>, Readings> unexplained_pairs;
    bool any_good = false;

    size_t trial_count() const { return readings.size() + summary.trials; }
    PathKind kind_of(const Path& path) const;
    double limit_of(const Path& path) const;
    // Whether the reading is good, and asked as much of this part of its path as any can.
    bool proves(const Reading& reading, Part part) const;
    bool is_confirmed_faulty(Part part) const { return parts[testbed.whole(part)].confirmed_faulty; }
    // How many pairs on unknown routes may run at once, and still be taken not to meet.
    size_t quiet_pairs() const { return std::max<size_t>(1, ports.size() / 16); }

  private:
    void find_crowding();
    void follow_ports();
    void grade_bandwidth();
    void weigh_evidence();
    void grade_latency();

    std::map<PathKind, double> best_;
};

}  // namespace ibkit::performance
