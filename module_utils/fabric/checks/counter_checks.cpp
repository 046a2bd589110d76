#include "fabric/checks/counter_checks.h"

#include <cmath>

namespace ibkit::fabric {
namespace {

constexpr uint64_t kSecondsADay = 86'400;

uint64_t value_of(const CounterSample& sample, Counter counter) { return sample.values[static_cast<size_t>(counter)]; }

// The counters of PortCounters stop at their highest value.
bool is_saturated(const CounterSample& sample, Counter counter) {
    constexpr std::array<int, kCounterCount> kBits{16, 8, 8, 16, 16, 16, 16, 8, 8, 4, 4, 16, 32};
    return !sample.wide && value_of(sample, counter) == (uint64_t{1} << kBits[static_cast<size_t>(counter)]) - 1;
}

// Tools reset a port's error counters together, but port_xmit_wait also by itself.
bool was_reset(const CounterSample& before, const CounterSample& now) {
    for (size_t index = 0; index < kCounterCount; ++index) {
        if (static_cast<Counter>(index) != Counter::port_xmit_wait && now.values[index] < before.values[index])
            return true;
    }
    return false;
}

std::string advice_for(Counter counter) {
    switch (counter) {
        case Counter::link_downed:
            return "Unless an end was restarted that often, reseat or replace this cable.";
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
    CounterCheck(Assessment& assessment, const CounterLimits& limits, const Baseline* since, const LinkPasts& pasts)
        : out_(assessment), limits_(limits), since_(since), pasts_(pasts) {}

    void run() {
        find_restarted_switches();
        for (uint32_t index = 0; index < out_.topology.nodes.size(); ++index) {
            for (const Port& port : out_.topology.nodes[index].ports) {
                const PortRef here{index, port.number};
                if (port.number != 0 && (!port.peer || here <= *port.peer)) judge_cable(here);
            }
        }
        report_restarted_switches();
        if (has_read_) out_.checked.emplace_back("counters");
        if (has_compared_) out_.checked.emplace_back("counter_growth");
        const auto note = [&](size_t count, std::string_view what, std::string_view why) {
            if (count != 0) out_.not_checked.push_back(cat(what, " on ", counted(count, "port"), ": ", why));
        };
        note(unread_, "Error counters", "they were not read. That takes a scan, and LIDs from a subnet manager.");
        note(without_baseline_, "The counters' growth",
             "there is no earlier sample. Set sample_seconds or since, or use the playbook health.");
        note(reset_, "The counters' growth",
             "they were reset since the earlier sample, so only what came after is known.");
    }

  private:
    struct Window {
        CounterSample start;  // zero after a reset
        double seconds;
        bool was_reset;
        bool may_have_restarted;  // nobody watched, and the link is a host's, or was plugged or pulled
        bool went_down;
        uint64_t excused_downs = 0;  // by the history
    };
    struct Restart {
        uint64_t downs;  // of most of its links
        size_t cables;
        std::optional<Severity> severity;  // if a limit was passed
    };
    // What both ends of one cable show, which makes one finding.
    struct Symptoms {
        Strings grown, marginal, saturated, totals, advice;
        Severity severity = Severity::warning;
        bool still_growing = false;  // of the totals
        bool has_flapped = false, went_down = false;
    };

    void judge_cable(PortRef port) {
        Symptoms found;
        for (const End& end : out_.cable_at(port)) judge_port(end.port, found);
        if (const LinkPast* past = past_of(port)) add_flaps(*past, found);
        if (found.grown.empty() && found.marginal.empty() && found.saturated.empty() && found.totals.empty()) return;
        Strings all = found.grown;
        all.insert(all.end(), found.marginal.begin(), found.marginal.end());
        all.insert(all.end(), found.saturated.begin(), found.saturated.end());
        const bool only_totals = all.empty();
        if (only_totals) {
            all = found.totals;
            found.advice = {cat(found.still_growing ? "They grow slowly" : "These may be old",
                                ": reset them with clear_counters (in a playbook: in infiniband_fabric_options), ",
                                "and reseat or replace this cable if they return.")};
        }
        if (!found.saturated.empty())
            found.advice.emplace_back(
                "Reset the counters with clear_counters (in a playbook: in infiniband_fabric_options), and check "
                "again.");
        const char* check = only_totals               ? "counter_total"
                            : found.has_flapped       ? "link_flapping"
                            : !found.grown.empty()    ? "counter_growth"
                            : !found.marginal.empty() ? "link_marginal"
                                                      : "counter_saturated";
        out_.add_at(port, check, found.severity, cat(some_of(all, 6, "; "), ". ", join(found.advice, " ")));
    }

    const LinkPast* past_of(PortRef port) const {
        const auto found = pasts_.find(std::min(port, out_.topology.port(port).peer.value_or(port)));
        return found == pasts_.end() ? nullptr : &found->second;
    }

    // Errors keep their own check, so that acknowledging the old flaps does not hide them.
    static void add_flaps(const LinkPast& past, Symptoms& found) {
        if (past.flaps.empty() || (!past.flapping && found.grown.empty())) return;
        const bool is_the_fault = past.flapping && (found.went_down || found.grown.empty());
        found.grown.insert(is_the_fault ? found.grown.begin() : found.grown.end(), past.flaps);
        if (!past.flapping) return;
        found.has_flapped |= is_the_fault;
        found.severity = std::min(found.severity, *past.flapping);
        std::erase(found.advice, advice_for(Counter::link_downed));
        std::erase(found.advice, advice_for(Counter::symbol_error));
        found.advice.emplace_back(
            "Replace this cable, or reseat it and name it once in accept_mended (in a playbook: "
            "infiniband_accept_mended).");
    }

    // A host's restarts, and all downs of a cable that was replaced or mended.
    uint64_t downs_excused_since(PortRef port, std::chrono::sys_seconds then) const {
        const LinkPast* past = past_of(port);
        if (past == nullptr) return 0;
        uint64_t downs = 0;
        for (const LinkEvent& event : past->history->events) {
            const std::chrono::sys_seconds at{std::chrono::seconds(event.at)};
            if (at <= then && at != out_.topology.scanned_at) continue;
            if (event.is_fresh_start()) return UINT64_MAX;
            if (event.kind == LinkEventKind::restart && past->is_of_host) downs += event.count;
        }
        return std::min(downs, kDownsOfKnownRestarts);
    }

    std::vector<Window> windows_of(PortRef ref) const {
        const Port& port = out_.topology.port(ref);
        std::vector<Window> windows;
        if (!port.counters) return windows;
        const auto add = [&](const CounterSample& start, double seconds, bool may_have_restarted, bool went_down) {
            const bool reset = was_reset(start, *port.counters);
            windows.push_back(
                {reset ? CounterSample{} : start, seconds, reset, may_have_restarted, reset || went_down});
        };
        const RememberedSample* then = since_ != nullptr ? since_->find(out_.topology, ref) : nullptr;
        if (then != nullptr && out_.topology.scanned_at) {
            const auto age = *out_.topology.scanned_at - then->read_at;
            add(since_->start_of(out_.topology, ref, *then), static_cast<double>(age.count()),
                !is_same_trunk(out_.topology, ref, *then), since_->went_down(out_.topology, ref));
            windows.back().excused_downs = downs_excused_since(ref, then->read_at);
        }
        if (port.earlier_counters) {
            add(*port.earlier_counters, out_.topology.sample_seconds.value_or(0), false,
                went_down_in_sample(ref) || went_down_in_sample(port.peer.value_or(ref)));
        }
        return windows;
    }

    bool went_down_in_sample(PortRef ref) const {
        const Port& port = out_.topology.port(ref);
        return port.counters && port.earlier_counters &&
               value_of(*port.counters, Counter::link_downed) != value_of(*port.earlier_counters, Counter::link_downed);
    }

    uint64_t growth_in(const Window& window, PortRef port, Counter counter) const {
        const uint64_t value = value_of(out_.topology.port(port).counters_or_zero(), counter);
        return value - std::min(value, value_of(window.start, counter));
    }

    uint64_t downs_at(PortRef port) const {
        const auto windows = windows_of(port);
        return windows.empty() ? 0 : growth_in(windows[0], port, Counter::link_downed);
    }

    // A switch that restarts forgets its own counts, while its neighbours each count a link that went down.
    void find_restarted_switches() {
        for (uint32_t node = 0; node < out_.topology.nodes.size(); ++node) {
            if (!out_.topology.nodes[node].is_switch()) continue;
            size_t cables = 0, trunks = 0, trunks_down = 0, cables_down = 0, own_down = 0;
            std::map<uint64_t, size_t> counts;
            for (const Port& port : out_.topology.nodes[node].ports) {
                if (!port.peer || port.peer->node == node || is_aggregation_node(out_.topology.node(*port.peer)))
                    continue;
                const uint64_t downs = downs_at(*port.peer);
                const bool is_trunk = out_.topology.node(*port.peer).is_switch();
                ++cables;
                trunks += is_trunk ? 1 : 0;
                own_down += downs_at({node, port.number}) > 0 ? 1 : 0;
                if (downs == 0) continue;
                ++counts[downs];
                ++cables_down;
                trunks_down += is_trunk ? 1 : 0;
            }
            const bool forgot = own_down == 0 && (trunks > 0 ? 4 * trunks_down >= 3 * trunks : cables_down == cables);
            if (cables_down > 1 && (forgot || (cables_down == cables && trunks > 0 && counts.size() == 1)))
                restarts_[node] = {most_common(counts), cables_down, std::nullopt};
        }
    }

    // The restart that explains so many downs of this port's link.
    Restart* restart_behind(PortRef port, uint64_t downs) {
        for (const End& end : out_.cable_at(port)) {
            const auto found = restarts_.find(end.port.node);
            if (found != restarts_.end() && downs < found->second.downs + kDownsOfARestart) return &found->second;
        }
        return nullptr;
    }

    void report_restarted_switches() {
        for (const auto& [node, restart] : restarts_) {
            if (!restart.severity) continue;
            out_.add("switch_restarted", *restart.severity,
                     cat(out_.names.label(node), ": ", restart.cables, " of its links went down together, ",
                         counted(restart.downs, "time"),
                         ". Unless it was restarted on purpose, check its power and its log."),
                     {{{&out_.fabric, {node, 0}}}});
        }
    }

    void judge_port(PortRef ref, Symptoms& found) {
        const Port& port = out_.topology.port(ref);
        if (!port.counters) {
            if (port.peer && !is_internal(out_.topology, {ref, *port.peer})) ++unread_;
            return;
        }
        const CounterSample& now = *port.counters;
        const auto windows = windows_of(ref);
        has_read_ = true;
        has_compared_ |= !windows.empty();
        if (windows.empty() && port.peer) ++without_baseline_;
        if (std::ranges::any_of(windows, &Window::was_reset)) ++reset_;
        for (size_t index = 0; index < kCounterCount; ++index) {
            const auto counter = static_cast<Counter>(index);
            // Pulling or moving a plug takes the link down, and that has its own finding.
            if (value_of(now, counter) == 0 || (counter == Counter::link_downed && out_.explained.contains(ref)))
                continue;
            const std::string subject = cat(name_of(counter), " of ", out_.names.end(ref));
            const size_t symptoms = found.grown.size();
            judge_growth(ref, counter, windows, subject, found);
            if (port.peer && found.grown.size() == symptoms) judge_by_link_rate(ref, counter, windows, subject, found);
            if (port.peer) judge_total(ref, counter, windows, subject, found);
        }
    }

    void judge_growth(PortRef port, Counter counter, const std::vector<Window>& windows, const std::string& subject,
                      Symptoms& found) {
        for (const CounterLimit& limit : limits_) {
            if (limit.counter != counter || !limit.growth) continue;
            for (const Window& window : windows) {
                const uint64_t growth = growth_in(window, port, counter);
                uint64_t most = *limit.growth;
                if (limit.allows_restarts && window.may_have_restarted)
                    most =
                        std::max(kDownsOfARestart, static_cast<uint64_t>(std::max(0.0, window.seconds / kSecondsADay)));
                // A short sample is not scaled up: one error in 10 s is no evidence of 360 in an hour.
                const double periods = limit.per_seconds ? std::max(1.0, window.seconds / *limit.per_seconds) : 1;
                if (growth <= most * periods || (limit.allows_restarts && growth <= window.excused_downs)) continue;
                if (Restart* restart = counter == Counter::link_downed ? restart_behind(port, growth) : nullptr) {
                    restart->severity = std::min(restart->severity.value_or(limit.severity), limit.severity);
                    return;
                }
                found.grown.push_back(
                    cat(subject, " grew by ", growth, " in ", duration_text(window.seconds), " (limit ", most,
                        limit.per_seconds ? cat(" in ", duration_text(*limit.per_seconds)) : "", ")"));
                found.severity = std::min(found.severity, limit.severity);
                found.has_flapped |= limit.is_of_flaps;
                found.went_down |= counter == Counter::link_downed;
                add_once(found.advice,
                         limit.is_of_flaps ? "The link went down. Reseat or replace this cable." : advice_for(counter));
                return;
            }
        }
    }

    // A link that goes down and comes up counts symbol errors, however sound it is.
    void judge_by_link_rate(PortRef port, Counter counter, const std::vector<Window>& windows,
                            const std::string& subject, Symptoms& found) const {
        const auto applies = [&](const CounterLimit& limit) { return limit.counter == counter && limit.by_link_rate; };
        if (std::ranges::none_of(limits_, applies) || out_.explained.contains(port)) return;
        for (const Window& window : windows) {
            const uint64_t growth = growth_in(window, port, counter);
            const auto most = symbol_errors_allowed(out_.topology.port(port), window.seconds);
            if (window.went_down || !most || growth <= *most) continue;
            found.marginal.push_back(cat(subject, " grew by ", growth, " in ", duration_text(window.seconds),
                                         " (limit ", *most, " at ", Rate::of(out_.topology.port(port)), ")"));
            return add_once(found.advice, advice_for(counter));
        }
    }

    void judge_total(PortRef port, Counter counter, const std::vector<Window>& windows, const std::string& subject,
                     Symptoms& found) const {
        const CounterSample now = out_.topology.port(port).counters_or_zero();
        const uint64_t value = value_of(now, counter);
        // A switch counts every restart that the host opposite ever had. A history tells more than any total.
        const bool counts_restarts = past_of(port) != nullptr || (out_.topology.node(port).is_switch() &&
                                                                  !windows.empty() && windows[0].may_have_restarted);
        const uint64_t recent = windows.empty() ? 0 : growth_in(windows[0], port, counter);
        bool watched = false;
        for (const CounterLimit& limit : limits_) {
            if (limit.counter != counter) continue;
            watched = watched || limit.growth || limit.total;
            if (!limit.total || value <= *limit.total || (limit.allows_restarts && counts_restarts)) continue;
            found.totals.push_back(
                cat(subject, " is ", value, " (limit ", *limit.total, ")",
                    recent == 0 ? "" : cat(", with ", recent, " in the last ", duration_text(windows[0].seconds))));
            found.still_growing = found.still_growing || recent > 0;
        }
        if (is_saturated(now, counter) && (watched || counter != Counter::port_xmit_wait)) {
            found.saturated.push_back(cat(subject, " is saturated at ", value, ", so new errors cannot show"));
        }
    }

    Assessment& out_;
    const CounterLimits& limits_;
    const Baseline* since_;
    const LinkPasts& pasts_;
    std::map<uint32_t, Restart> restarts_;  // by switch
    size_t unread_ = 0, without_baseline_ = 0, reset_ = 0;
    bool has_read_ = false, has_compared_ = false;
};

}  // namespace

std::string duration_text(double seconds) {
    if (seconds >= 7200) return cat(fixed(seconds / 3600, 0), " h");
    return cat(fixed(seconds, seconds < 10 && seconds != std::floor(seconds) ? 1 : 0), " s");
}

CounterLimits limits_with(const CounterLimits& own) {
    // Growth as NVIDIA's NVSentinel judges it, and totals as in the example file of ibqueryerrors.
    CounterLimits limits{
        {Counter::link_downed, 0, {}, Severity::error, 10, true},
        {Counter::excessive_buffer_overrun_errors, 0, {}, Severity::error, 10},
        {Counter::local_link_integrity_errors, 0, {}, Severity::error, 10},
        {Counter::symbol_error, 120, 3600, Severity::error, 10, false, false, true},
        {Counter::symbol_error, 10, 1, Severity::warning, {}},
        {Counter::link_error_recovery, 5, 60, Severity::warning, 10},
        {Counter::port_rcv_errors, 10, 1, Severity::warning, 10},
        {Counter::port_xmit_discards, 100, 1, Severity::warning, 100},
        // Ours. Its limits for a second or a minute would let millions pass in a night.
        {Counter::port_rcv_errors, 120, 3600, Severity::error, {}},
        {Counter::link_error_recovery, 60, kSecondsADay, Severity::warning, {}},
        {Counter::port_xmit_discards, 100'000, kSecondsADay, Severity::warning, {}},
    };
    std::erase_if(limits, [&](const CounterLimit& limit) {
        return std::ranges::find(own, limit.counter, &CounterLimit::counter) != own.end();
    });
    limits.insert(limits.end(), own.begin(), own.end());
    std::ranges::stable_sort(limits, {}, &CounterLimit::severity);  // the first that is breached is reported
    return limits;
}

void check_counters(Assessment& assessment, const CounterLimits& limits, const Baseline* since,
                    const LinkPasts& pasts) {
    CounterCheck(assessment, limits, since, pasts).run();
}

std::vector<PortRef> ports_with_errors(const Topology& topology) {
    std::vector<PortRef> ports;
    for (uint32_t index = 0; index < topology.nodes.size(); ++index) {
        for (const Port& port : topology.nodes[index].ports) {
            CounterSample errors = port.counters_or_zero();
            errors.values[static_cast<size_t>(Counter::port_xmit_wait)] = 0;
            if (errors.values != CounterSample{}.values) ports.push_back({index, port.number});
        }
    }
    return ports;
}

}  // namespace ibkit::fabric
