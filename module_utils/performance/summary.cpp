#include "performance/summary.h"

#include <cmath>

namespace ibkit::performance {
namespace {
constexpr size_t kMostListedTrials = 20'000;
constexpr size_t kKeptAgainstAPart = kTestsToBlame + 1;

// Four digits are finer than any limit, and bound the size of a histogram.
double to_four_digits(double figure) {
    if (figure < 1e-6) return 0;
    const double scale = std::pow(10, 3 - std::floor(std::log10(figure)));
    return std::round(figure * scale) / scale;
}

// Chooses the readings from which an analysis draws the same conclusions as from all.
class Selection {
  public:
    explicit Selection(const Analysis& analysis) : analysis_(analysis), kept_(analysis.readings.size()) {
        std::vector<Readings> by_part(analysis.parts.size());
        for (const Reading& reading : analysis.readings) {
            for (const Part part : reading.path.parts) by_part[part].push_back(&reading);
        }
        for (Part part = 0; part < by_part.size(); ++part) {
            keep_clearing(part, by_part[part]);
            keep_worst(part, by_part[part]);
            if (analysis.testbed.is_port(part)) keep_unexplained(by_part[part]);
        }
        for (const PortState& port : analysis.ports) {
            keep_absences(port);
            keep_latencies(port.readings);
        }
    }

    bool has(const Reading& reading) const { return kept_[&reading - analysis_.readings.data()]; }

  private:
    void keep(const Reading* reading) { kept_[reading - analysis_.readings.data()] = true; }

    // Of the readings that qualify, the `count` that rank lowest.
    template <typename Test, typename Rank>
    void keep_first(Readings readings, size_t count, const Test& qualifies, const Rank& rank) {
        std::erase_if(readings, [&](const Reading* one) { return !qualifies(*one); });
        const auto last = readings.begin() + static_cast<ptrdiff_t>(std::min(count, readings.size()));
        std::ranges::partial_sort(readings, last, {}, [&](const Reading* one) { return std::pair(rank(*one), one); });
        std::for_each(readings.begin(), last, [&](const Reading* one) { keep(one); });
    }

    static double share(const Reading& one) { return one.trial->gbps.value_or(0) / one.limit; }

    static long latest(const Reading& one) { return -static_cast<long>(one.trial->round); }

    // The last that carried the most clears all that any other does.
    void keep_clearing(Part part, const Readings& readings) {
        const auto is_good = [](const Reading& one) { return one.grade == Grade::good; };
        const auto most = [](const Reading& one) { return std::pair(-one.path.ceiling, latest(one)); };
        keep_first(readings, 1, std::mem_fn(&Reading::was_run), [](const Reading& one) { return -one.gbps(); });
        keep_first(readings, 1, std::mem_fn(&Reading::has_figures), latest);
        keep_first(readings, 1, is_good, latest);
        keep_first(
            readings, 1, [&](const Reading& one) { return analysis_.proves(one, part); }, most);
    }

    void keep_worst(Part part, const Readings& readings) {
        const auto suspects_it = [&](const Reading& one) { return has_item(one.open, part); };
        const auto weight = [](const Reading& one) { return std::tuple(!one.quiet, one.open.size(), latest(one)); };
        keep_first(readings, kKeptAgainstAPart, suspects_it, weight);
        keep_first(analysis_.parts[part].evidence, kKeptAgainstAPart, std::mem_fn(&Reading::is_bad), weight);
    }

    // Among millions of figures, noise puts thousands just behind their peers. Those are only counted.
    void keep_unexplained(const Readings& readings) {
        keep_first(
            readings, kKeptAgainstAPart, [](const Reading& one) { return one.is_unexplained() && one.is_far_behind(); },
            share);
    }

    void keep_absences(const PortState& port) {
        for (const Readings* missed : {&port.unanswered, &port.unheard}) {
            if (missed->empty()) continue;
            keep(missed->front());
            keep(missed->back());
        }
        if (port.dropped_out_in != nullptr) keep(port.dropped_out_in);
    }

    void keep_latencies(const Readings& readings) {
        const auto is_high = [](const Reading& one) { return one.latency_grade != LatencyGrade::none; };
        keep_first(readings, 1, std::mem_fn(&Reading::latency_counts), [](const Reading& one) { return one.lateness; });
        keep_first(
            readings, 1, [&](const Reading& one) { return one.latency_counts() && !is_high(one); }, latest);
        keep_first(readings, kKeptAgainstAPart, is_high, latest);
    }

    const Analysis& analysis_;
    std::vector<bool> kept_;
};

void count_in(Summary& summary, const Analysis& analysis, const Reading& reading) {
    ++summary.trials;
    if (!reading.path.known) ++summary.unknown_routes;
    if (reading.is_unexplained() && !reading.is_far_behind()) ++summary.unexplained;
    if (reading.has_figures() && !reading.crowded)
        ++summary.gbps[analysis.kind_of(reading.path)][to_four_digits(reading.trial->gbps.value_or(0))];
    if (reading.latency_counts())
        ++summary.latency_us[analysis.latency_kind_of(reading.path)]
                            [to_four_digits(reading.trial->latency_us.value_or(0))];
}

}  // namespace

void summarise(Journal& journal, const Testbed& testbed, const Limits& limits) {
    if (journal.trials.size() <= kMostListedTrials) return;
    const Analysis analysis(testbed, journal.trials, journal.summary, limits);
    const Selection selection(analysis);
    std::vector<Trial> kept;
    for (const Reading& reading : analysis.readings) {
        if (selection.has(reading)) {
            kept.push_back(*reading.trial);
            kept.back().sharing = reading.sharing;
        } else {
            count_in(journal.summary, analysis, reading);
        }
    }
    journal.trials = std::move(kept);
}

}  // namespace ibkit::performance
