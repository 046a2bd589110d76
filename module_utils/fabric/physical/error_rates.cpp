#include "fabric/physical/error_rates.h"

#include <cmath>

#include "fabric/vocabulary.h"

namespace ibkit::fabric {
namespace {

// NVIDIA's two periods: UFM's plugin for isolating links watches both, and its table for NDR takes the long one.
constexpr double kShortPeriod = 12 * 60, kLongPeriod = 125 * 60;
constexpr double kShortPeriodsLimit = 1e-14, kLongPeriodsLimit = 1e-15;
constexpr double kSpecification = 1e-12;
// Errors come in bursts, so a handful proves little, however short the time.
constexpr double kFewestForAWarning = 3, kFewestForAnError = 10;

double bits_a_second(const Port& port) {
    return 1e9 * std::max<uint8_t>(port.lanes.value_or(4), 1) * lane_gbps(port.speed.value_or(Speed::edr));
}

struct RateLimit {
    bool of_symbols;
    double warning, error;
};

// The first is the rate that counts. A further one can only make a link worse.
std::vector<RateLimit> rate_limits(const Port& port, const CableEnd& end, std::optional<double> own) {
    const bool of_symbols = end.counts ? port.speed >= Speed::hdr : end.symbol_ber.has_value();
    if (own) return {{of_symbols, *own, *own}};
    // The limits of a link with retransmission. Without it, effective errors are symbol errors.
    constexpr RateLimit kEffectiveOnNdr{false, 5e-12, 1e-11};
    if (port.speed == Speed::ndr) {
        if (!of_symbols) return {kEffectiveOnNdr};
        return {{true, 5e-15, 1e-14}, kEffectiveOnNdr};
    }
    const bool is_final = of_symbols || port.speed == Speed::edr;
    return {{of_symbols, is_final && port.speed >= Speed::edr ? kShortPeriodsLimit : kSpecification, kSpecification}};
}

// What a port counted in some time.
struct Stretch {
    double bits, symbol_errors, effective_errors;
    bool is_growth;
    bool is_doubtful;  // a link that comes up or goes down counts errors, however sound

    // EDR chips count their effective errors in the field for symbol errors.
    double errors(const RateLimit& limit) const {
        return limit.of_symbols ? symbol_errors : std::max(symbol_errors, effective_errors);
    }
};

std::optional<std::pair<uint64_t, uint64_t>> downs_of_cable(const Topology& topology, PortRef ref,
                                                            SharedSample Port::*sample) {
    const Port& port = topology.port(ref);
    const auto downs = [&](const Port& end) -> uint64_t {
        return end.*sample ? (end.*sample)->values[static_cast<size_t>(Counter::link_downed)] : 0;
    };
    if (!(port.*sample)) return std::nullopt;
    return std::pair(downs(port), port.peer ? downs(topology.port(*port.peer)) : 0);
}

std::vector<Stretch> growths_of(const Topology& topology, const CableEnd& end, const EarlierCounts* since) {
    std::vector<Stretch> growths;
    const auto add = [&](const EarlierCounts::Sample& then) {
        const ErrorCounts now = end.counts.value_or(ErrorCounts{});
        const ErrorCounts& start = then.counts;
        const bool was_cleared =
            now.symbol_errors < start.symbol_errors || now.effective_errors < start.effective_errors;
        if (now.bits <= start.bits || was_cleared) return;
        const auto downs = downs_of_cable(topology, end.port, &Port::counters);
        growths.push_back({static_cast<double>(now.bits - start.bits),
                           static_cast<double>(now.symbol_errors - start.symbol_errors),
                           static_cast<double>(now.effective_errors - start.effective_errors), true,
                           downs && then.downs ? downs != then.downs : end.link_downs > 0});
    };
    if (const auto* then = since != nullptr ? since->find(topology, end.port) : nullptr) add(*then);
    if (end.earlier_counts) add({*end.earlier_counts, downs_of_cable(topology, end.port, &Port::earlier_counters)});
    return growths;
}

Stretch since_clearing(const Topology& topology, const CableEnd& end) {
    const Port& port = topology.port(end.port);
    // Of mstlink and of some firmware there are only the averages.
    const double bits = bits_a_second(port) * std::max<double>(end.seconds.value_or(kLongPeriod), 1);
    Stretch all{bits, end.symbol_ber.value_or(0) * bits, end.effective_ber.value_or(0) * bits, false, false};
    if (end.counts) {
        all.bits = static_cast<double>(std::max<uint64_t>(end.counts->bits, 1));
        all.symbol_errors = static_cast<double>(end.counts->symbol_errors);
        all.effective_errors = static_cast<double>(end.counts->effective_errors);
    }
    // A host forgets its restarts, but the switch opposite does not.
    const auto [here, opposite] = downs_of_cable(topology, end.port, &Port::counters).value_or(std::pair(0, 0));
    const bool went_down = end.link_downs > 0 || here > 0 || opposite > 0;
    all.is_doubtful = went_down || all.bits < bits_a_second(port) * kLongPeriod;
    return all;
}

// The fewest errors that a link can average, at 99.9%, if it once counted so many.
double proven_errors(double counted) { return std::pow(std::max(std::sqrt(counted) - 1.5, 0.0), 2); }

class RateJudge {
  public:
    RateJudge(const Port& port, std::vector<RateLimit> limits, bool is_users)
        : bits_a_second_(bits_a_second(port)), limits_(std::move(limits)), is_users_(is_users) {}

    RateVerdict judge(const Stretch& stretch) const {
        const RateVerdict worst = judge(stretch, limits_.front());
        const RateVerdict further = judge(stretch, limits_.back());
        return further.grade > std::max(worst.grade, Grade::good) ? further : worst;
    }

  private:
    RateVerdict judge(const Stretch& stretch, const RateLimit& limit) const {
        const Grade grade = grade_of(stretch, limit);
        return {.grade = grade,
                .rate = stretch.errors(limit) / stretch.bits,
                .limit = limit.error,
                .exceeded = grade == Grade::bad ? limit.error : limit.warning,
                .errors = stretch.errors(limit),
                .seconds = stretch.bits / bits_a_second_,
                .of_symbols = limit.of_symbols,
                .is_growth = stretch.is_growth,
                .may_be_old = stretch.is_doubtful && grade == Grade::marginal};
    }

    Grade grade_of(const Stretch& stretch, const RateLimit& limit) const {
        const double errors = stretch.errors(limit);
        const double bits_of_long_period = bits_a_second_ * kLongPeriod;
        if (is_users_ && !stretch.is_growth && errors > limit.error * stretch.bits) return Grade::bad;
        if (stretch.is_doubtful) {
            const double allowance = std::max(kSpecification, limit.error) * bits_of_long_period;
            if (errors > limit.warning * stretch.bits + allowance) return Grade::marginal;
        } else {
            const double proven = stretch.bits >= bits_of_long_period ? errors : proven_errors(errors);
            if (errors >= kFewestForAnError && proven > limit.error * stretch.bits) return Grade::bad;
            if (errors >= kFewestForAWarning && proven > limit.warning * stretch.bits) return Grade::marginal;
            // UFM's plugin asks for no proof over its short period.
            const double allowed =
                std::min(2 * limit.warning, limit.error) * std::max(stretch.bits, bits_a_second_ * kShortPeriod);
            if (stretch.is_growth && errors >= kFewestForAWarning && errors > allowed) return Grade::marginal;
        }
        // No errors in N bits show a rate below 3/N, at 95%.
        const bool has_enough_bits = limit.error * stretch.bits >= 3 || stretch.bits >= bits_of_long_period;
        return has_enough_bits && errors <= limit.warning * stretch.bits ? Grade::good : Grade::unjudged;
    }

    double bits_a_second_;
    std::vector<RateLimit> limits_;
    bool is_users_;
};

// A growth that is too short for a verdict of its own may still show that the errors have stopped.
RateVerdict in_light_of(RateVerdict old, const Stretch& growth) {
    if (old.grade < Grade::marginal) return old;
    const double errors = growth.errors({old.of_symbols, 0, 0});
    if (old.rate * growth.bits >= 10 * (errors + 1)) return {};
    if (errors == 0) {
        old.grade = Grade::marginal;
        old.may_be_old = true;
    }
    return old;
}

}  // namespace

EarlierCounts::EarlierCounts(const Topology& earlier) {
    if (!earlier.physical) return;
    for (const CableEnd& end : earlier.physical->ends) {
        const auto guid = earlier.node(end.port).guid;
        if (!guid || !end.counts) continue;
        samples_[{*guid, end.port.port}] = {*end.counts, downs_of_cable(earlier, end.port, &Port::counters)};
    }
}

const EarlierCounts::Sample* EarlierCounts::find(const Topology& now, PortRef port) const {
    const auto guid = now.node(port).guid;
    const auto found = guid ? samples_.find({*guid, port.port}) : samples_.end();
    return found == samples_.end() ? nullptr : &found->second;
}

RateVerdict judge_error_rate(const Topology& topology, const CableEnd& end, std::optional<double> own_limit,
                             const EarlierCounts* since) {
    const Port& port = topology.port(end.port);
    if (!end.has_rates() || !has_link(port)) return {};
    const RateJudge judge(port, rate_limits(port, end, own_limit), own_limit.has_value());
    const auto growths = growths_of(topology, end, since);
    RateVerdict worst;
    bool may_have_worsened = false;
    for (const Stretch& growth : growths) {
        const RateVerdict verdict = judge.judge(growth);
        if (verdict.grade > worst.grade) worst = verdict;
        may_have_worsened |= verdict.errors >= kFewestForAWarning && verdict.rate > verdict.exceeded;
    }
    if (worst.grade != Grade::unjudged) return worst;
    worst = judge.judge(since_clearing(topology, end));
    if (worst.grade == Grade::good && may_have_worsened) return {};  // a long clean past would hide that
    return growths.empty() ? worst : in_light_of(worst, growths.front());
}

std::optional<uint64_t> symbol_errors_allowed(const Port& port, double seconds) {
    if (port.speed < Speed::edr) return std::nullopt;
    const double allowed = bits_a_second(port) * std::min(kShortPeriodsLimit * std::max(seconds, kShortPeriod),
                                                          kLongPeriodsLimit * std::max(seconds, kLongPeriod));
    return static_cast<uint64_t>(std::max(allowed * (1 + 1e-9), kFewestForAWarning - 1));
}

}  // namespace ibkit::fabric
