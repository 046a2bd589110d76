#pragma once

#include <map>

#include "fabric/physical/readings.h"

// When a link has too many bit errors.
namespace ibkit::fabric {

// The error counts that an earlier scan read.
class EarlierCounts {
  public:
    struct Sample {
        ErrorCounts counts;
        std::optional<std::pair<uint64_t, uint64_t>> downs;  // link_downed, here and opposite
    };
    explicit EarlierCounts(const Topology& earlier);
    const Sample* find(const Topology& now, PortRef port) const;

  private:
    std::map<std::pair<Guid, uint8_t>, Sample> samples_;
};

enum class Grade : uint8_t { unjudged, good, marginal, bad };

struct RateVerdict {
    Grade grade = Grade::unjudged;
    double rate = 0;
    double limit = 0;     // above which it is bad
    double exceeded = 0;  // the limit that makes its grade
    double errors = 0, seconds = 0;
    bool of_symbols = true;  // or effective errors
    bool is_growth = false;  // or counted since the clearing
    bool may_be_old = false;
};

// `own_limit` replaces those of the link's generation. `since` may be null.
RateVerdict judge_error_rate(const Topology& topology, const CableEnd& end, std::optional<double> own_limit,
                             const EarlierCounts* since);

// By how much the standard symbol error counter of a sound link may grow. Empty below EDR.
std::optional<uint64_t> symbol_errors_allowed(const Port& port, double seconds);

}  // namespace ibkit::fabric
