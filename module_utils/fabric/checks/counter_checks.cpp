#include "fabric/checks/counter_checks.h"

#include <cmath>

namespace ibkit::fabric {
namespace {

uint64_t value_of(const CounterSample& sample, Counter counter) { return sample.values[static_cast<size_t>(counter)]; }

// The counters of PortCounters stop at their highest value.
bool is_saturated(const CounterSample& sample, Counter counter) {
    constexpr std::array<int, kCounterCount> kBits{16, 8, 8, 16, 16, 16, 16, 8, 8, 4, 4, 16, 32};
    return !sample.wide && value_of(sample, counter) == (uint64_t{1} << kBits[static_cast<size_t>(counter)]) - 1;
}

std::string duration(double seconds) {
    if (seconds >= 7200) return cat(fixed(seconds / 3600, 0), " h");
    return cat(fixed(seconds, seconds < 10 && seconds != std::floor(seconds) ? 1 : 0), " s");
}

std::string advice_for(Counter counter) {
    switch (counter) {
        case Counter::link_downed:
            return "Unless an end was restarted, reseat or replace this cable.";
        case Counter::port_xmit_discards:
        case Counter::port_xmit_wait:
        case Counter::vl15_dropped:
            return "Look for congestion, or for a stalled node beyond this port.";
        case Counter::port_xmit_constraint_errors:
        case Counter::port_rcv_constraint_errors:
            return "Check the partitions of the hosts that use this link.";
        case Counter::port_rcv_switch_relay_errors:
            return "Check the subnet manager's routing.";
        case Counter::port_rcv_remote_physical_errors:
            return "These packets were damaged earlier: look for a bad cable before this one.";
        default:
            return "Reseat or replace this cable.";
    }
}

class CounterCheck {
  public:
    CounterCheck(Assessment& assessment, const CounterLimits& limits, const Baseline* since)
        : out_(assessment), limits_(limits), since_(since) {}

    void run() {
        for (uint32_t index = 0; index < out_.topology.nodes.size(); ++index) {
            for (const Port& port : out_.topology.nodes[index].ports) {
                const PortRef here{index, port.number};
                if (port.number != 0 && (!port.peer || here <= *port.peer)) judge_cable(here);
            }
        }
        const auto note = [&](size_t count, std::string_view what, std::string_view why) {
            if (count != 0) out_.not_checked.push_back(cat(what, " on ", counted(count, "port"), ": ", why));
        };
        note(unread_, "Error counters", "they were not read. That takes a scan, and LIDs from a subnet manager.");
        note(without_baseline_, "The counters' growth", "there is no earlier sample. Set sample_seconds or since.");
        note(reset_, "The counters' growth", "they were reset since the earlier sample. This one is the new baseline.");
    }

  private:
    struct Window {
        const CounterSample* start;
        double seconds;
    };
    // What both ends of one cable show, which makes one finding.
    struct Symptoms {
        Strings grown, saturated, totals, advice;
        Severity severity = Severity::warning;
    };

    void judge_cable(PortRef port) {
        Symptoms found;
        for (const End& end : out_.cable_at(port)) judge_port(end.port, found);
        if (found.grown.empty() && found.saturated.empty() && found.totals.empty()) return;
        Strings all = found.grown;
        all.insert(all.end(), found.saturated.begin(), found.saturated.end());
        const bool only_totals = all.empty();
        if (only_totals) {
            all = found.totals;
            found.advice = {
                "These may be old: reset them (clear_counters), and reseat or replace this cable if they return."};
        }
        if (!found.saturated.empty())
            found.advice.emplace_back("Reset the counters (clear_counters), and check again.");
        const char* check = only_totals           ? "counter_total"
                            : found.grown.empty() ? "counter_saturated"
                                                  : "counter_growth";
        out_.add_at(port, check, found.severity, cat(some_of(all, 6, "; "), ". ", join(found.advice, " ")));
    }

    std::vector<Window> windows_of(PortRef ref, const Port& port) const {
        std::vector<Window> windows;
        const auto guid = out_.topology.node(ref).guid;
        if (since_ != nullptr && since_->taken_at && out_.topology.scanned_at && guid) {
            const auto found = since_->samples.find({*guid, ref.port});
            if (found != since_->samples.end() && found->second) {
                const auto age = *out_.topology.scanned_at - *since_->taken_at;
                windows.push_back({&*found->second, static_cast<double>(age.count())});
            }
        }
        if (port.earlier_counters)
            windows.push_back({&*port.earlier_counters, out_.topology.sample_seconds.value_or(0)});
        return windows;
    }

    void judge_port(PortRef ref, Symptoms& found) {
        const Port& port = out_.topology.port(ref);
        if (!port.counters) {
            if (port.peer && !is_internal(out_.topology, {ref, *port.peer})) ++unread_;
            return;
        }
        const CounterSample& now = *port.counters;
        const auto windows = windows_of(ref, port);
        if (windows.empty() && port.peer) ++without_baseline_;
        bool was_reset = false;
        for (size_t index = 0; index < kCounterCount; ++index) {
            const auto counter = static_cast<Counter>(index);
            const uint64_t value = value_of(now, counter);
            for (const Window& window : windows) was_reset = was_reset || value < value_of(*window.start, counter);
            // Pulling or moving a plug takes the link down, and that has its own finding.
            if (value == 0 || (counter == Counter::link_downed && out_.explained.contains(ref))) continue;
            const std::string subject = cat(name_of(counter), " of ", out_.names.end(ref));
            judge_growth(counter, value, windows, subject, found);
            if (port.peer) judge_total(counter, now, subject, found);
        }
        if (was_reset) ++reset_;
    }

    void judge_growth(Counter counter, uint64_t value, const std::vector<Window>& windows, const std::string& subject,
                      Symptoms& found) const {
        for (const CounterLimit& limit : limits_) {
            if (limit.counter != counter || !limit.growth) continue;
            for (const auto& [start, seconds] : windows) {
                const uint64_t growth = value - std::min(value, value_of(*start, counter));
                // A short sample is not scaled up: one error in 10 s is no evidence of 360 in an hour.
                const double periods = limit.per_seconds ? std::max(1.0, seconds / *limit.per_seconds) : 1;
                if (growth <= *limit.growth * periods) continue;
                found.grown.push_back(cat(subject, " grew by ", growth, " in ", duration(seconds), " (limit ",
                                          *limit.growth,
                                          limit.per_seconds ? cat(" in ", duration(*limit.per_seconds)) : "", ")"));
                found.severity = std::min(found.severity, limit.severity);
                add_once(found.advice, advice_for(counter));
                return;
            }
        }
    }

    void judge_total(Counter counter, const CounterSample& now, const std::string& subject, Symptoms& found) const {
        const uint64_t value = value_of(now, counter);
        bool watched = false;
        for (const CounterLimit& limit : limits_) {
            if (limit.counter != counter) continue;
            watched = watched || limit.growth || limit.total;
            if (limit.total && value > *limit.total) {
                found.totals.push_back(cat(subject, " is ", value, " (limit ", *limit.total, ")"));
            }
        }
        if (is_saturated(now, counter) && (watched || counter != Counter::port_xmit_wait)) {
            found.saturated.push_back(cat(subject, " is saturated at ", value, ", so new errors cannot show"));
        }
    }

    Assessment& out_;
    const CounterLimits& limits_;
    const Baseline* since_;
    size_t unread_ = 0, without_baseline_ = 0, reset_ = 0;
};

}  // namespace

CounterLimits limits_with(const CounterLimits& own) {
    // Growth as NVIDIA's NVSentinel judges it, and totals as in the example file of ibqueryerrors.
    CounterLimits limits{
        {Counter::link_downed, 0, {}, Severity::error, 10},
        {Counter::excessive_buffer_overrun_errors, 0, {}, Severity::error, 10},
        {Counter::local_link_integrity_errors, 0, {}, Severity::error, 10},
        {Counter::symbol_error, 120, 3600, Severity::error, 10},
        {Counter::symbol_error, 10, 1, Severity::warning, {}},
        {Counter::link_error_recovery, 5, 60, Severity::warning, 10},
        {Counter::port_rcv_errors, 10, 1, Severity::warning, 10},
        {Counter::port_xmit_discards, 100, 1, Severity::warning, 100},
    };
    std::erase_if(limits, [&](const CounterLimit& limit) {
        return std::ranges::find(own, limit.counter, &CounterLimit::counter) != own.end();
    });
    limits.insert(limits.end(), own.begin(), own.end());
    std::ranges::stable_sort(limits, {}, &CounterLimit::severity);  // the first that is breached is reported
    return limits;
}

Baseline::Baseline(const Topology& earlier) : taken_at(earlier.scanned_at) {
    for (const Node& node : earlier.nodes) {
        for (const Port& port : node.ports) {
            if (!node.guid || !port.counters) continue;
            const auto [entry, added] = samples.emplace(std::pair(*node.guid, port.number), port.counters);
            if (!added) entry->second.reset();  // of a duplicate GUID, nobody knows whose it was
        }
    }
}

void check_counters(Assessment& assessment, const CounterLimits& limits, const Baseline* since) {
    CounterCheck(assessment, limits, since).run();
}

std::vector<PortRef> ports_with_errors(const Topology& topology) {
    std::vector<PortRef> ports;
    for (uint32_t index = 0; index < topology.nodes.size(); ++index) {
        for (const Port& port : topology.nodes[index].ports) {
            CounterSample errors = port.counters.value_or(CounterSample{});
            errors.values[static_cast<size_t>(Counter::port_xmit_wait)] = 0;
            if (errors.values != CounterSample{}.values) ports.push_back({index, port.number});
        }
    }
    return ports;
}

}  // namespace ibkit::fabric
