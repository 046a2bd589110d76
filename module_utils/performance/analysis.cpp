#include "performance/analysis.h"

#include <set>

namespace ibkit::performance {
namespace {
constexpr double kAnyTraffic = 1e-9;  // Gb/s: what clears a part of a test that failed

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

}  // namespace

bool Reading::was_started() const {
    return !has_ending(*trial, Ending::lost) && !has_ending(*trial, Ending::unusable) &&
           !has_ending(*trial, Ending::skipped);
}

bool Reading::has_figures() const {
    return trial->sender_end == Ending::done && trial->receiver_end == Ending::done && trial->gbps && trial->latency_us;
}

bool is_repeated(const Readings& readings) {
    const bool is_clear = std::ranges::count(readings, Grade::marginal, &Reading::grade) == 0;
    return readings.size() >= (is_clear ? 2U : 3U) && std::ranges::any_of(readings, &Reading::quiet);
}

Analysis::Analysis(const Testbed& bed, const std::vector<Trial>& trials, Summary rest, const Limits& bounds)
    : testbed(bed), summary(std::move(rest)), limits(bounds), parts(bed.part_count()), ports(bed.ports.size()) {
    readings.reserve(trials.size());
    for (const Trial& trial : trials) readings.push_back({&trial, testbed.path(trial.sender, trial.receiver)});
    find_crowding();
    follow_ports();
    grade_bandwidth();
    weigh_evidence();
    grade_latency();
}

PathKind Analysis::kind_of(const Path& path) const {
    const auto on_gpu = [&](size_t end) { return testbed.ports[port_of(path.parts[end])].gpu ? 1 : 0; };
    return {path.ceiling, on_gpu(0) + on_gpu(1)};
}

double Analysis::limit_of(const Path& path) const {
    const auto best = best_.find(kind_of(path));
    return std::max({kAnyTraffic, path.ceiling * limits.floor_percent / 100,
                     best == best_.end() ? 0 : best->second * limits.peer_percent / 100});
}

bool Analysis::proves(const Reading& reading, Part part) const {
    if (reading.grade != Grade::good) return false;
    return testbed.is_cable(part) ||
           testbed.ports[reading.partner_of(port_of(part))].ceiling >= testbed.ports[port_of(part)].attainable;
}

void Analysis::find_crowding() {
    for (auto first = readings.begin(); first != readings.end();) {
        const size_t round = first->trial->round;
        const auto last =
            std::find_if(first, readings.end(), [&](const auto& one) { return one.trial->round != round; });
        std::map<Part, int> users;
        std::map<size_t, double> slot_loads;
        size_t unknown = 0;
        for (auto one = first; one != last; ++one) {
            if (one->trial->sharing || !one->was_run()) continue;
            for (const Part part : one->path.parts) ++users[part];
            for (const size_t port : {one->trial->sender, one->trial->receiver})
                slot_loads[testbed.ports[port].slot] += one->path.ceiling;
            if (!one->path.known) ++unknown;
        }
        const auto is_overloaded = [&](size_t index) {
            const TestPort& port = testbed.ports[index];
            return port.slot_gbps() && slot_loads[port.slot] > port.slot_gbps();
        };
        for (auto one = first; one != last; ++one) {
            const Trial& trial = *one->trial;
            // Only the hosts keep a timetable's rounds apart, and one that drops out leaves a gap in their order.
            const bool may_meet_other_rounds =
                trial.first_round != trial.last_round && (!one->path.known || one->path.parts.size() > 2);
            if (trial.sharing) {
                one->sharing = *trial.sharing;
            } else if (std::ranges::any_of(one->path.parts, [&](Part part) { return users[part] > 1; }) ||
                       is_overloaded(trial.sender) || is_overloaded(trial.receiver)) {
                one->sharing = Sharing::certain;
            } else if (may_meet_other_rounds || (!one->path.known && unknown > quiet_pairs())) {
                one->sharing = Sharing::possible;
            }
            one->crowded = one->sharing == Sharing::certain;
            one->quiet = one->sharing == Sharing::none;
            for (const Part part : one->path.parts) parts[part].planned = parts[part].planned || !one->crowded;
        }
        first = last;
    }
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

void Analysis::grade_bandwidth() {
    std::map<PathKind, Histogram> figures = summary.gbps;
    for (const Reading& reading : readings) {
        if (!reading.has_figures()) continue;
        const double gbps = reading.trial->gbps.value_or(0);
        if (!reading.crowded) ++figures[kind_of(reading.path)][gbps];
        for (const Part part : reading.path.parts) parts[part].best = std::max(parts[part].best, gbps);
    }
    for (auto& [kind, all] : figures) {
        const double best = best_of(all.rbegin(), all.rend());
        best_[kind] = kind.first > 0 ? std::min(best, kind.first) : best;
    }
    for (Reading& reading : readings) {
        const Trial& trial = *reading.trial;
        reading.floor = reading.path.ceiling * limits.floor_percent / 100;
        reading.limit = limit_of(reading.path);
        if (!reading.was_run()) continue;
        if (!reading.has_figures()) {
            // A host on its way down fails a test before it is missed.
            if (ports[trial.sender].is_out() || ports[trial.receiver].is_out()) continue;
            reading.grade = Grade::failed;
            reading.limit = kAnyTraffic;
            reading.quiet = true;
        } else if (trial.gbps >= reading.limit) {
            reading.grade = Grade::good;
            any_good = true;
            for (const Part part : reading.path.parts) {
                if (proves(reading, part)) parts[part].proven = true;
            }
        } else if (!reading.crowded) {
            reading.grade = trial.gbps < reading.floor ? Grade::slow : Grade::marginal;
        }
    }
}

void Analysis::weigh_evidence() {
    for (Reading& reading : readings) {
        if (!reading.is_bad()) continue;
        std::ranges::copy_if(reading.path.parts, std::back_inserter(reading.open),
                             [&](Part part) { return parts[part].best < reading.limit; });
        if (reading.open.size() == 1) parts[testbed.whole(reading.open[0])].evidence.push_back(&reading);
    }
    for (Part part = 0; part < parts.size(); ++part) {
        parts[part].confirmed_faulty = is_repeated(parts[part].evidence);
        if (!parts[part].confirmed_faulty || testbed.is_cable(part)) continue;
        // With a single partner, the fault may be that partner's at times, or on an unknown route to it.
        std::set<size_t> partners;
        for (const Reading* reading : ports[port_of(part)].readings) {
            if (std::ranges::count(reading->open, port_of(part), port_of) > 0)
                partners.insert(reading->partner_of(port_of(part)));
        }
        parts[part].confirmed_faulty =
            partners.size() > 1 || testbed.rails[testbed.ports[port_of(part)].rail].size() <= 3;
    }
    for (Reading& reading : readings) {
        const std::pair pair(reading.trial->sender, reading.trial->receiver);
        if (reading.grade == Grade::good) unexplained_pairs.erase(pair);
        if (!reading.is_bad()) continue;
        reading.explained =
            std::ranges::any_of(reading.path.parts, [&](Part part) { return is_confirmed_faulty(part); });
        if (reading.explained) continue;
        for (const Part part : reading.open) parts[part].suspect_results.push_back(&reading);
        if (reading.open.empty()) unexplained_pairs[pair].push_back(&reading);
    }
}

void Analysis::grade_latency() {
    std::map<size_t, Histogram> by_switches = summary.latency_us;
    for (const Reading& reading : readings) {
        if (reading.latency_counts())
            ++by_switches[reading.path.switches.size()][reading.trial->latency_us.value_or(0)];
    }
    std::map<size_t, double> best;
    for (auto& [switches, all] : by_switches) best[switches] = best_of(all.begin(), all.end());
    std::map<size_t, LatencyGrade> least;
    for (Reading& reading : readings) {
        if (!reading.latency_counts()) continue;
        const Trial& trial = *reading.trial;
        if (trial.latency_us > limits.latency_warning_us) reading.latency_grade = LatencyGrade::warning;
        if (trial.p99_us > limits.latency_p99_us ||
            trial.latency_us > best[reading.path.switches.size()] * limits.latency_peer_factor) {
            reading.latency_grade = LatencyGrade::error;
        }
        for (const size_t port : {trial.sender, trial.receiver}) {
            LatencyGrade& known = least.emplace(port, reading.latency_grade).first->second;
            ports[port].latency_grade = known = std::min(known, reading.latency_grade);
        }
    }
    for (PortState& port : ports) {
        for (const Reading* reading : port.readings) {
            const PortState& partner = ports[reading->partner_of(&port - ports.data())];
            if (reading->latency_counts() && partner.latency_grade < port.latency_grade)
                port.high_latency.push_back(reading);
        }
    }
}

}  // namespace ibkit::performance
