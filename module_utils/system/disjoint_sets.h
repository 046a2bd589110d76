#pragma once

#include <functional>
#include <numeric>
#include <vector>

namespace ibkit {

// The numbers below `size`, each in a set of its own at first. A set is known by one of its members, its leader.
class DisjointSets {
  public:
    explicit DisjointSets(size_t size) : parents_(size) { std::iota(parents_.begin(), parents_.end(), 0); }

    size_t leader_of(size_t member) {
        while (parents_[member] != member) member = parents_[member] = parents_[parents_[member]];
        return member;
    }
    // Of the two leaders, the one that `precedes` the other stays.
    template <typename Order = std::less<>>
    void unite(size_t one, size_t other, Order precedes = {}) {
        one = leader_of(one);
        other = leader_of(other);
        parents_[one] = parents_[other] = precedes(one, other) ? one : other;
    }

  private:
    std::vector<size_t> parents_;
};

}  // namespace ibkit
