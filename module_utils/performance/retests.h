#pragma once

#include "performance/round.h"

namespace ibkit::performance {

// Places a test for each suspect, on a path where all else is cleared if there is one.
class Retests {
  public:
    // In the last rounds, pairs on unknown routes are kept few, so that a slow one counts.
    Retests(const Analysis& analysis, Round& round, bool is_among_last)
        : analysis_(analysis), bed_(analysis.testbed), round_(round), is_among_last_(is_among_last) {}

    void try_ports(bool unlikely_ones);
    void try_cables();
    void try_late_ports();
    // Pairs that were far behind, though all their parts have done well since. Those that were never slow by
    // themselves only `with_the_unsure`.
    void try_slow_pairs(bool with_the_unsure);
    // Of any path in this round.
    Score plain_score(const Path& path) const;

  private:
    const Readings& doubts(Part part) const { return analysis_.parts[part].doubts; }
    bool is_unlikely(Part part) const;
    std::vector<Part> suspects(Part first, Part end) const;
    Score score(Part tried, Part suspect, const Path& path) const;
    bool try_part(Part tried, Part suspect, const Pairs& pairs);
    Pairs pairs_over(Part cable) const;
    void try_cable(Part cable);
    void try_uplinks(Part uplinks);

    const Analysis& analysis_;
    const Testbed& bed_;
    Round& round_;
    bool is_among_last_;
};

}  // namespace ibkit::performance
