#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace ibkit::performance {

// What can be slow by itself. All but switches are parts in each direction.
using Part = size_t;
enum class PartKind : uint8_t {
    port,
    cable,    // between switches
    uplinks,  // all cables that leave a leaf or a pod, for where no table tells which of them a packet takes
    switch_node,
};

inline Part sending(size_t port) { return 2 * port; }
inline Part receiving(size_t port) { return 2 * port + 1; }
inline size_t port_of(Part part) { return part / 2; }

// Whether packets follow the switches' forwarding tables.
enum class Routing : uint8_t { fixed, unknown, adaptive };

struct Path {
    std::vector<Part> parts;  // the sending, the receiving, the cables or else the uplinks, and the switches
    double ceiling = 0;       // Gb/s
    bool known = false;       // both ports' places are, or else all that follows is empty
    Routing routing = Routing::unknown;
    std::vector<Part> cables = {};   // by the tables, even if packets need not follow them
    std::vector<Part> uplinks = {};  // where it may meet another, whatever the routing
    size_t switches = 0;
    bool lacks_route = false;  // there are tables, and they do not lead there

    size_t sender() const { return port_of(parts[0]); }
    size_t receiver() const { return port_of(parts[1]); }
    bool crosses() const { return !uplinks.empty(); }
    bool follows_tables() const { return !cables.empty() && routing != Routing::adaptive; }
};

}  // namespace ibkit::performance
