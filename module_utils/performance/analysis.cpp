#include "performance/analysis.h"

#include <set>

#include "performance/crowding.h"
#include "performance/evidence.h"

namespace ibkit::performance {
namespace {

// Shares of the best figure of like pairs.
constexpr double kLikeTheBest = 0.93;
constexpr double kBeyondNoise = 0.88;
constexpr double kNearTheFloor = 0.9;  // of the floor

// So many pairs without a host in common are not all slow through faults of their own.
constexpr size_t kPairsOfAClass = 4;

bool has_ending(const Trial& trial, Ending ending) {
    return trial.sender_end == ending || trial.receiver_end == ending;
}

// The best tenth is set aside: among a thousand figures, the very best is an outlier of the noise.
template <typename Iterator>
double best_of(Iterator best, Iterator end) {
    size_t count = 0;
    for (auto one = best; one != end; ++one) count += one->second;
    for (size_t seen = 0; best != end; ++best) {
        seen += best->second;
        if (seen > count / 10) return best->first;
    }
    return 0;
}

size_t hardware_of(const Testbed& bed, const Path& path) {
    const auto [one, other] = std::minmax(bed.ports[path.sender()].hardware, bed.ports[path.receiver()].hardware);
    return one * bed.hardware_kinds + other;
}

struct Sample {
    Histogram all, quiet, of_references;
    std::set<size_t> hosts;  // of pairs that have none in common

    // On unknown routes, most of all may have shared a cable. And a whole delivery of new hosts may be slow.
    double best() const {
        const auto best_in = [](const Histogram& some) { return best_of(some.rbegin(), some.rend()); };
        return std::max({best_in(all), best_in(quiet), best_in(of_references)});
    }
    bool is_of_a_class() const { return hosts.size() >= 2 * kPairsOfAClass; }
};

}  // namespace

bool Reading::was_started() const {
    return !has_ending(*trial, Ending::lost) && !has_ending(*trial, Ending::unusable) &&
           !has_ending(*trial, Ending::skipped);
}

bool Reading::has_figures() const {
    return trial->sender_end == Ending::done && trial->receiver_end == Ending::done && trial->gbps && trial->latency_us;
}

Analysis::Analysis(const Testbed& bed, const std::vector<Trial>& trials, Summary rest, const Limits& bounds)
    : testbed(bed), summary(std::move(rest)), limits(bounds), parts(bed.part_count()), ports(bed.ports.size()) {
    readings.reserve(trials.size());
    for (const Trial& trial : trials) {
        Reading& reading = readings.emplace_back(Reading{&trial, testbed.path(trial.sender, trial.receiver)});
        reading.floor = reading.path.ceiling * limits.floor_percent / 100;
    }
    find_crowding(*this);
    follow_ports();
    compare_peers();
    grade_bandwidth();
    weigh_evidence(*this);
    grade_latency();
}

PathKind Analysis::kind_of(const Path& path) const {
    const TestPort& from = testbed.ports[path.sender()];
    const TestPort& to = testbed.ports[path.receiver()];
    const size_t on_gpus = (from.gpu ? 1 : 0) + (to.gpu ? 1 : 0);
    return {path.ceiling, on_gpus + 3 * hardware_of(testbed, path)};
}

size_t Analysis::latency_kind_of(const Path& path) const {
    constexpr size_t kMostSwitches = 100;
    return path.switches + kMostSwitches * hardware_of(testbed, path);
}

bool Analysis::proves(const Reading& reading, Part part) const {
    if (reading.grade != Grade::good) return false;
    return !testbed.is_port(part) || reading.path.ceiling >= testbed.ports[port_of(part)].attainable;
}

void Analysis::follow_ports() {
    std::set<std::string> lost_hosts;
    for (const Reading& reading : readings) {
        const Trial& trial = *reading.trial;
        const auto follow = [&](size_t port, Ending ending, const std::string& error) {
            ports[port].readings.push_back(&reading);
            if (ending == Ending::lost) lost_hosts.insert(testbed.ports[port].endpoint.host);
            if (ending == Ending::unusable) ports[port].unusable = error;
            if ((ending == Ending::lost || ending == Ending::unusable) && ports[port].dropped_out_in == nullptr)
                ports[port].dropped_out_in = &reading;
        };
        follow(trial.sender, trial.sender_end, trial.sender_error);
        follow(trial.receiver, trial.receiver_end, trial.receiver_error);
        if (reading.was_run()) ports[trial.sender].called = ports[trial.receiver].answered = true;
    }
    for (size_t port = 0; port < ports.size(); ++port)
        ports[port].lost = lost_hosts.contains(testbed.ports[port].endpoint.host);
    const auto is_missed = [](const Reading& one) { return one.was_started() && !one.was_run(); };
    for (const Reading& reading : readings) {
        if (is_missed(reading) && ports[reading.trial->receiver].answered)
            ports[reading.trial->sender].unheard.push_back(&reading);
    }
    for (const Reading& reading : readings) {
        if (is_missed(reading) && !ports[reading.trial->sender].cannot_call())
            ports[reading.trial->receiver].unanswered.push_back(&reading);
    }
}

// Where like pairs are all close to the floor, noise decides which are below it. Those are then not set apart.
void Analysis::compare_peers() {
    std::map<PathKind, Sample> samples;
    for (const auto& [kind, figures] : summary.gbps) samples[kind].all = figures;
    for (const Reading& reading : readings) {
        Sample& sample = samples[kind_of(reading.path)];
        if (!reading.has_figures() || reading.crowded) continue;
        ++sample.all[reading.gbps()];
        if (reading.quiet) ++sample.quiet[reading.gbps()];
        if (testbed.is_among_references(reading.path)) ++sample.of_references[reading.gbps()];
        const size_t from = testbed.ports[reading.trial->sender].host;
        const size_t to = testbed.ports[reading.trial->receiver].host;
        if (!sample.is_of_a_class() && !sample.hosts.contains(from) && !sample.hosts.contains(to))
            sample.hosts.insert({from, to});
    }
    double best_share = 0;
    for (const auto& [kind, sample] : samples) {
        if (kind.first > 0) best_share = std::max(best_share, sample.best() / kind.first);
    }
    for (const auto& [kind, sample] : samples) {
        const double ceiling = kind.first;
        const double floor = ceiling * limits.floor_percent / 100;
        const double best = ceiling > 0 ? std::min(sample.best(), ceiling) : sample.best();
        const double level = sample.is_of_a_class() ? best : best_share * ceiling;
        const auto floor_or = [&](double share) {
            return level < kNearTheFloor * floor ? floor : std::min(floor, share * level);
        };
        Peers& like = peers[kind];
        like.limit = std::max({kAnyTraffic, floor_or(kLikeTheBest), best * limits.peer_percent / 100});
        like.far_limit = floor_or(kBeyondNoise);
        for (const auto& [gbps, count] : sample.all) {
            if (gbps >= like.limit) (gbps < floor ? like.low : like.high) += count;
        }
    }
}

void Analysis::grade_bandwidth() {
    for (Reading& reading : readings) {
        const Trial& trial = *reading.trial;
        const Peers& like = peers.at(kind_of(reading.path));
        reading.limit = like.limit;
        if (!reading.was_run()) continue;
        if (!reading.has_figures()) {
            // A host on its way down fails a test before it is missed.
            if (ports[trial.sender].is_out() || ports[trial.receiver].is_out()) continue;
            reading.grade = Grade::failed;
            reading.limit = kAnyTraffic;
            reading.quiet = true;
        } else if (reading.gbps() >= reading.limit) {
            reading.grade = Grade::good;
            any_good = true;
            for (const Part cable : reading.path.cables) parts[cable].proven = true;  // as far as a test can
        } else if (!reading.crowded) {
            reading.grade = reading.gbps() < like.far_limit ? Grade::slow : Grade::marginal;
        }
        for (const Part part : reading.path.parts) {
            parts[part].best = std::max(parts[part].best, reading.carried());
            parts[part].proven |= proves(reading, part);
        }
    }
}

void Analysis::grade_latency() {
    std::map<size_t, Histogram> by_kind = summary.latency_us;
    for (const Reading& reading : readings) {
        if (reading.latency_counts()) ++by_kind[latency_kind_of(reading.path)][reading.trial->latency_us.value_or(0)];
    }
    std::map<size_t, double> best;
    for (auto& [kind, all] : by_kind) best[kind] = best_of(all.begin(), all.end());

    for (Reading& reading : readings) {
        if (!reading.latency_counts()) continue;
        const Trial& trial = *reading.trial;
        const double further_us = latency_of_further_switches(reading.path);
        const auto share = [](std::optional<double> us, double limit) {
            return us.value_or(0) / std::max(limit, 1e-9);
        };
        const double of_error =
            std::max(share(trial.p99_us, limits.latency_p99_us + further_us),
                     share(trial.latency_us, best[latency_kind_of(reading.path)] * limits.latency_peer_factor));
        reading.lateness = std::max(of_error, share(trial.latency_us, limits.latency_warning_us + further_us));
        if (reading.lateness > 1) reading.latency_grade = of_error > 1 ? LatencyGrade::error : LatencyGrade::warning;
        for (const size_t port : {trial.sender, trial.receiver}) {
            ports[port].least_lateness = std::min(ports[port].least_lateness, reading.lateness);
            reading.lateness > 1 ? ports[port].late.push_back(&reading) : ports[port].late.clear();
        }
    }
    for (size_t port = 0; port < ports.size(); ++port) {
        for (const Reading* reading : ports[port].late) {
            const size_t partner = reading->partner_of(port);
            const bool is_only_late_here = std::ranges::all_of(
                ports[partner].late, [&](const Reading* one) { return one->partner_of(partner) == port; });
            const bool is_less_late = is_only_late_here || ports[partner].late.size() < ports[port].late.size();
            if (is_less_late && ports[partner].did_much_better_than(*reading))
                ports[port].high_latency.push_back(reading);
        }
    }
}

}  // namespace ibkit::performance
