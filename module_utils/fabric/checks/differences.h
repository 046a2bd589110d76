#pragma once

#include "fabric/graph.h"

// How a fabric's cables differ from the plan, as plugs to move.
namespace ibkit::fabric {

// Cables between a topology's ports, of which each has at most one.
class PortLinks {
  public:
    explicit PortLinks(const Topology& topology) : peers_(topology.nodes.size()) {}

    void add(const Cable& cable);
    // Removes the port's cable, and gives its other end.
    std::optional<PortRef> take(PortRef port);
    std::optional<PortRef> peer_of(PortRef port) const;
    std::vector<PortRef> ports() const;

  private:
    std::vector<std::vector<std::optional<PortRef>>> peers_;  // by node and port
};

// A cable is right at the end that `stays`. Its other plug is to go `from` one port `to` another.
struct Move {
    PortRef stays, from, to;
};
using Moves = std::vector<Move>;

// Wrong cables that are in each other's way.
struct Tangle {
    Moves moves;
    std::vector<Cable> extra, missing;  // at most one of each, at the ends of the chain
};

class Differences {
  public:
    explicit Differences(const Topology& topology);

    // Between the fabric's ports: planned but not found, and found but not planned.
    PortLinks planned, found;
    PortSet left_out;  // have a cable of a kind that the plan does not cover

    // Of every planned cable, right or wrong, whose ends the fabric has.
    void count_planned(const Cable& cable);
    size_t planned_cables(uint32_t node) const { return counts_[node].all; }
    size_t planned_host_cables(uint32_t node) const { return counts_[node].to_hosts; }

    // Each wrong cable can be mended from either end, so it is here up to twice.
    Moves possible_moves() const;
    bool is_open(const Move& move) const;
    // Takes those that are still open out of the differences, and gives them.
    Moves take(const Moves& moves);
    // Takes out the differences that hang together with `port`: a chain or a ring, since a port has one planned and one
    // found cable. Gives the two ways to mend them.
    std::array<Tangle, 2> take_tangle(PortRef port);

  private:
    struct Counts {
        size_t all = 0, to_hosts = 0;
    };
    const Topology& topology_;
    std::vector<Counts> counts_;  // by node
};

}  // namespace ibkit::fabric
