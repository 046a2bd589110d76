#include "perftest/rounds.h"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "perftest/meeting.h"
#include "rdma/numa.h"
#include "system/error.h"

namespace ibkit::perftest {
namespace {
using std::chrono::seconds;
using std::chrono::steady_clock;

// A port that hangs would otherwise hold up each later round for the whole time limit.
constexpr int kMostFailuresInARow = 3;

// A series with the connections that keep it in its place.
struct Booking {
    const Series* series = nullptr;
    Meeting partner;
    std::vector<Meeting> predecessors = {}, successors = {};  // the earlier test leaves when it has ended

    explicit Booking(const Series& own)
        : series(&own), partner{cat(end().timetable, " ", end().round.value_or(0)), end().tcp_port, end().peer} {
        for (const EarlierTest& earlier : end().after)
            predecessors.push_back({cat(end().timetable, " after ", earlier.round), earlier.tcp_port, earlier.peer});
        for (long count = 0; count < end().awaited_by; ++count)
            successors.push_back({cat(end().timetable, " after ", end().round.value_or(0)), end().tcp_port});
    }

    const End& end() const { return series->ends[0]; }
    std::string port() const { return cat(end().device.value_or(""), ":", end().port.value_or(0)); }
    void leave() const {
        partner.leave();
        for (const Meeting& successor : successors) successor.leave();
    }
};

// Each test of the timetable has a connection.
void allow_all_descriptors() {
    rlimit limit{};
    ::getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = std::max(limit.rlim_cur, std::min<rlim_t>(limit.rlim_max, 65536));
    ::setrlimit(RLIMIT_NOFILE, &limit);
}

class RoundRunner {
  public:
    using Keep = std::function<void(const Series&, const std::vector<EndRun>&)>;

    RoundRunner(const Host& host, const std::vector<Series>& all, const SeriesTiming& timing, Keep keep)
        : host_(host), timing_(timing), keep_(std::move(keep)) {
        for (const Series& series : all) rounds_[series.ends[0].round.value_or(0)].emplace_back(series);
    }

    void run() {
        connect();
        for (const auto& [round, bookings] : rounds_) run_round(bookings);
    }

  private:
    // A series that cannot run connects too, so that its partner need not wait for it.
    void connect() {
        for (auto& [round, bookings] : rounds_) {
            for (Booking& booking : bookings) {
                meetings_.push_back(&booking.partner);
                for (Meeting& meeting : booking.predecessors) meetings_.push_back(&meeting);
                for (Meeting& meeting : booking.successors) meetings_.push_back(&meeting);
            }
        }
        allow_all_descriptors();
        SeriesTiming timing = timing_;
        timing.all_started = [this] { return pass_on_all_started(); };
        connect_meetings(meetings_, wait_for_partners(timing));
        for (const Meeting* meeting : meetings_) {
            if (!meeting->peer && !meeting->connection) stray_calls_[meeting->tcp_port] += kMostStrayCalls;
        }
    }

    // The hosts that are being collected hold Ansible's forks. One that they wait for must therefore learn from them
    // that its own missing partner will not come.
    bool pass_on_all_started() {
        if (steady_clock::now() < next_look_) return all_started_;
        next_look_ = steady_clock::now() + std::chrono::milliseconds(500);
        all_started_ =
            all_started_ || timing_.all_started() || std::ranges::any_of(meetings_, &Meeting::has_heard_all_started);
        if (all_started_) std::ranges::for_each(meetings_, &Meeting::say_all_started);
        return all_started_;
    }

    void run_round(const std::vector<Booking>& bookings) {
        std::map<pid_t, const Booking*> running;
        for (const Booking& booking : bookings) {
            const auto obstacle = find_obstacle(booking);
            if (obstacle) keep_(*booking.series, with_the_rest_skipped({*obstacle}, booking.series->ends.size()));
            if (obstacle || booking.series->unusable) {
                booking.leave();
            } else {
                running[start(booking)] = &booking;
            }
        }
        while (!running.empty()) {
            int status = 0;
            const pid_t child = ::waitpid(-1, &status, WNOHANG);
            if (child == 0) {
                pass_on_all_started();
                ::usleep(50'000);
                continue;
            }
            const auto ended = running.extract(child);
            if (!ended) throw_errno("wait for", "a test");
            ended.mapped()->leave();
            int& failures = failures_in_a_row_[ended.mapped()->port()];
            failures = status == 0 ? 0 : failures + 1;
        }
    }

    std::optional<EndRun> find_obstacle(const Booking& booking) {
        const Meeting& partner = booking.partner;
        if (partner.cannot_listen) return EndRun{{}, "unusable", partner.failure};
        if (!partner.connection)
            return EndRun{{}, "handshake", describe_missed_partner(booking.end(), partner.failure)};
        if (failures_in_a_row_[booking.port()] < kMostFailuresInARow) return std::nullopt;
        return EndRun{
            {}, "skipped", cat("it did not run, since its port's last ", kMostFailuresInARow, " tests failed")};
    }

    // The process fails if a test ran and failed.
    pid_t start(const Booking& booking) {
        const pid_t parent = ::getpid();
        const pid_t child = ::fork();
        if (child < 0) throw_errno("start", "a test");
        if (child > 0) return child;
        ::prctl(PR_SET_PDEATHSIG, SIGTERM);
        if (::getppid() != parent) ::_exit(1);
        try {
            const std::vector<EndRun> runs = run_booking(booking);
            keep_(*booking.series, with_the_rest_skipped(runs, booking.series->ends.size()));
            ::_exit(runs.back().output.ok() ? 0 : 1);
        } catch (const std::exception&) {
            ::_exit(1);
        }
    }

    std::vector<EndRun> run_booking(const Booking& booking) {
        const Series& series = *booking.series;
        const rdma::NumaBinding binding(host_.files, booking.end().device.value_or(""));
        // Only a host that is frozen takes this long. Each round allows more, so one that waited for it is not missed.
        const seconds wait = timing_.wait.value_or(timing_.limit);
        const seconds longest = longest_run(series, timing_);
        const long rounds_before = booking.end().round.value_or(0) - booking.end().first_round;
        Deadline deadline =
            steady_clock::now() + time_until_start(timing_) + 2 * wait + rounds_before * (wait + longest);
        for (const Meeting& predecessor : booking.predecessors) predecessor.await_news(deadline);
        // Whichever of the two clocks reaches the start first begins the test.
        booking.partner.await_news(steady_clock::now() +
                                   (timing_.start - std::min(timing_.start, std::chrono::system_clock::now())));

        std::vector<EndRun> runs;
        for (const End& end : series.ends) {
            booking.partner.say_ready();
            if (!booking.partner.await_ready(deadline)) {
                runs.push_back({{}, "skipped", "it did not run, since its partner dropped out"});
                break;
            }
            // A program that is stuck in the driver outlasts even SIGKILL.
            if (runs.empty()) ::alarm(static_cast<unsigned>(longest.count()));
            runs.push_back({run_despite_stray_calls(end, booking.partner)});
            if (!judge(end, runs.back()).error.empty()) break;
            deadline = steady_clock::now() + kWaitBetweenEnds;
        }
        return runs;
    }

    // A partner that came too late still calls, and may use up the server that is meant for another.
    Output run_despite_stray_calls(const End& end, const Meeting& partner) {
        for (int left = end.peer ? 0 : stray_calls_[end.tcp_port];; --left) {
            Output output = run_end(host_, end, timing_.limit);
            if (output.ok() || output.timed_out || left == 0 || partner.await_news(steady_clock::now() + seconds(1)))
                return output;
        }
    }

    const Host& host_;
    const SeriesTiming& timing_;
    Keep keep_;
    std::map<long, std::vector<Booking>> rounds_;
    std::vector<Meeting*> meetings_;
    bool all_started_ = false;
    Deadline next_look_;
    std::map<int, int> stray_calls_;  // that may still come to a TCP port
    std::map<std::string, int> failures_in_a_row_;
};

}  // namespace

void run_rounds(const Host& host, const std::vector<Series>& all, const SeriesTiming& timing,
                const std::function<void(const Series&, const std::vector<EndRun>&)>& keep) {
    RoundRunner(host, all, timing, keep).run();
}

}  // namespace ibkit::perftest
