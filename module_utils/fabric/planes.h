#pragma once

#include "fabric/topology.h"

// Multi-plane (XDR) fabrics. A Q3400 is four chips, each a switch node, and a cable is one link of 1x on each chip.
namespace ibkit::fabric {

inline constexpr uint8_t kPlanes = 4;

// Whether fold_planes has anything to do.
bool has_planes(const Topology& topology);

// Whether it has been folded.
bool is_multi_plane(const Topology& topology);

// Makes one node of a switch's chips and one cable of a cable's planes, and drops inner links and the chips' routers.
// A switch keeps the GUID and LID of its first chip. The result is no map for directed routes.
void fold_planes(Topology& topology);

}  // namespace ibkit::fabric
