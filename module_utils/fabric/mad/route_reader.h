#pragma once

#include "fabric/mad/prober.h"
#include "fabric/routing/routes.h"

namespace ibkit::fabric {

// Fills `topology.routes` from the fabric.
class RouteReader {
  public:
    RouteReader(Prober& prober, Topology& topology) : prober_(prober), topology_(topology), routes_(*topology.routes) {}

    // Of every switch, the blocks that hold an adapter's LID. Also sets its `enforced_pkey_slots`.
    void read_tables();
    // Gives a master, if there is one, a moment to go on.
    void await_sweep() const;
    // These say whether anything has changed.
    bool read_states_again(const std::set<PortRef>& ports);
    bool read_again(const std::set<TableBlock>& blocks);
    void read_lanes(const std::set<Turn>& turns);
    // From the master's path records.
    void read_levels(const std::vector<LidPair>& pairs);

  private:
    // A switch's blocks are asked one after the other: a question for each of a large fabric's would not fit.
    struct Reading {
        uint32_t node;
        const std::vector<uint16_t>* blocks;
        size_t next = 0;
        uint16_t highest_lid = 0;
        std::vector<bool> is_read = {};  // as `blocks`
    };
    const Manager* master() const;
    void start(Reading& reading);
    void read_next(Reading& reading);
    void finish(const Reading& reading);
    void take(Reading& reading, size_t place, std::span<const uint8_t> ports);

    Prober& prober_;
    Topology& topology_;
    Routes& routes_;
    bool changed_ = false;
};

}  // namespace ibkit::fabric
