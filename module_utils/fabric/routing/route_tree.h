#pragma once

#include <span>

#include "fabric/routing/switch_graph.h"

namespace ibkit::fabric {

enum class Outcome : uint8_t { arrives, unknown, no_entry, link_down, wrong_node, circle };

// The routes from all terminals to one LID. A table's entry depends on the LID alone, so they form a tree, and each
// switch is looked at once.
class RouteTree {
  public:
    struct Step {
        Outcome outcome = Outcome::unknown;
        bool goes_on = false;  // to another switch
        uint32_t exit = 0;     // a channel, unless the switch has no entry
        uint32_t culprit = 0;  // the switch where the route ends; of a circle, its first
        uint32_t hops = 0;     // switches from here on
        uint32_t sources = 0;  // terminals whose packets pass here
        uint32_t witness = 0;  // one of them
        double gbps = 0;       // their rates
    };

    explicit RouteTree(const SwitchGraph& graph);

    void grow(uint32_t terminal, uint16_t lid);

    // The switches that some terminal's packets reach.
    std::span<const uint32_t> reached() const { return reached_; }
    const Step& at(uint32_t where) const { return steps_[where]; }
    bool has(uint32_t where) const { return marks_[where] == growth_; }
    // Of the terminals on that switch itself.
    uint32_t sources_at(uint32_t where) const {
        return graph_.switches[where].terminals.size() - (where == home_ ? 1 : 0);
    }

  private:
    void walk_from(uint32_t start);
    Step look_up(uint32_t where) const;

    const SwitchGraph& graph_;
    std::vector<uint32_t> with_terminals_;
    uint32_t terminal_ = 0, home_ = 0;
    uint16_t lid_ = 0;
    uint32_t growth_ = 0;
    std::vector<uint32_t> marks_;  // by switch: the last growth that reached it
    std::vector<Step> steps_;
    std::vector<uint32_t> reached_;  // each after the one that it sends to, but in a circle
    std::vector<uint32_t> trail_;
};

}  // namespace ibkit::fabric
