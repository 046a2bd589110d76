#pragma once

#include <cstdint>
#include <utility>
#include <vector>

// Which buffers wait for which. Where that leads in a circle, the fabric can deadlock.
namespace ibkit::fabric {

using Dependency = std::pair<uint32_t, uint32_t>;  // a packet in the first waits for room in the second

// Without those that lead into no cycle, or come from none. Sorted, and empty if there is no cycle.
std::vector<Dependency> near_cycles(std::vector<Dependency> all);
// A short one, of what near_cycles has left.
std::vector<uint32_t> find_cycle(const std::vector<Dependency>& left);

}  // namespace ibkit::fabric
