#pragma once

#include <functional>
#include <random>
#include <set>

#include "performance/analysis.h"

namespace ibkit::performance {

using Pairs = std::vector<std::pair<size_t, size_t>>;  // sender and receiver
using Score = std::optional<double>;                   // of trying a path; empty if it is of no use

// Whether both are still there, and their handshakes may work.
bool can_meet(const Analysis& analysis, size_t sender, size_t receiver);

// A round as it is filled. No port is in two of its trials, and no link is asked for more than it carries.
class Round {
  public:
    // With `keeps_apart`, two pairs cannot meet even if packets leave the routes of the tables.
    Round(const Analysis& analysis, size_t number, bool keeps_apart);

    std::vector<Trial> trials;
    size_t unknown_routes = 0;

    bool is_free(size_t port) const { return free_by_rail_[bed_.ports[port].rail].contains(port); }
    // Free ports on that leaf, those of the rail first.
    Ports on_leaf(Part leaf, size_t rail, size_t most) const;
    // Some pairs that have this direction of a port, near and far.
    Pairs pairs_for(Part part);
    // Of those that fit, the one that scores highest.
    bool place_best(const Pairs& pairs, const std::function<Score(const Path&)>& score_of);

  private:
    Ports partners(size_t port);
    void draw(Ports& found, const std::set<size_t>& free, size_t count);
    bool fits(const Path& path) const;
    double drawback(const Path& path) const;
    void place(const Path& path);

    const Analysis& analysis_;
    const Testbed& bed_;
    size_t number_;
    bool keeps_apart_;
    std::vector<std::set<size_t>> free_by_rail_, free_by_fabric_;
    std::map<std::pair<size_t, double>, std::set<size_t>> free_by_ceiling_;  // and rail, which comes first
    std::map<Part, Ports> by_leaf_;
    std::set<Part> busy_;
    std::vector<double> feed_loads_;
    std::mt19937 random_;  // seeded, so that the same results give the same plan
};

}  // namespace ibkit::performance
