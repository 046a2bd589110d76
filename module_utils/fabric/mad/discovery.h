#pragma once

#include <set>

#include "fabric/mad/mad_window.h"

namespace ibkit::fabric {

// Directed routes from a topology's origin.
class Paths {
  public:
    // One bad cable would make every node behind it look dead. So what is lost is asked again by other routes.
    static constexpr int kDetours = 3;

    // Finds new routes to all switches: over as few cables that lost packets as can be, and then the shortest.
    void plan(const Topology& topology);
    void note_loss(mad::Path path) { lossy_paths_.insert(std::move(path)); }
    bool has_new_losses() const { return !lossy_paths_.empty(); }

    void set(uint32_t switch_node, mad::Path path);
    // To a switch, or to that very port of an adapter. Empty if there is none of at most kMaxHops.
    std::optional<mad::Path> to(const Topology& topology, PortRef port) const;
    // Out of a switch's port or the origin, to whatever is at the cable's other end.
    std::optional<mad::Path> through(const Topology& topology, PortRef exit) const;

  private:
    void suspect_first_lossy_cable(const Topology& topology, const mad::Path& path);

    std::vector<std::optional<mad::Path>> to_switches_;  // by node
    std::set<mad::Path> lossy_paths_;
    std::set<PortRef> suspect_;
};

struct Discovered {
    Topology topology;
    Paths paths;
    std::vector<uint16_t> pkey_slots;  // by node
    std::set<PortRef> manager_ports;
};

// Nodes, ports and cables, by directed routes. Throws Error if not even the local port answers.
Discovered discover(MadWindow& window);

}  // namespace ibkit::fabric
