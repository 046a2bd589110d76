#pragma once

#include <map>
#include <set>

#include "fabric/mad/mad_window.h"

namespace ibkit::fabric {

// The LIDs that packets can be sent to: of switches by their port 0, and of other nodes by port.
std::map<PortRef, uint16_t> reachable_lids(const Topology& topology);

// Error counters. They are asked for by LID, so only of nodes that a subnet manager has brought up.
class CounterReader {
  public:
    CounterReader(MadWindow& window, const Topology& topology);

    // Sets `counters` of the ports of `topology`, which is the constructor's, and notes who did not answer.
    void sample(Topology& topology);
    // Gives the ports that did not confirm it.
    std::vector<PortRef> clear(const std::vector<PortRef>& ports);

  private:
    // What answers for the counters of a switch, or of one port of an adapter.
    struct Agent {
        uint16_t lid = 0;
        std::optional<mad::CounterSupport> support;
    };

    PortRef agent_of(PortRef port) const;
    void learn_support(const std::set<PortRef>& agents);
    void learn_support_by_model();
    void read(Topology& topology, PortRef port, uint16_t lid, bool wide);
    void read_switch(Topology& topology, uint32_t node, uint16_t lid, mad::CounterSupport support);

    MadWindow& window_;
    const Topology& topology_;
    std::map<PortRef, Agent> agents_;
};

}  // namespace ibkit::fabric
