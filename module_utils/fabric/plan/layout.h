#pragma once

#include <functional>

#include "fabric/formats/topology_file.h"
#include "fabric/plan/site.h"

// From a plan in its own words to nodes and numbered ports, which keep those words.
namespace ibkit::fabric {

// `counts_mlx5` tells the hosts whose port n is mlx5_<n-1>. Throws on a label that cannot be read, and on a
// contradiction.
Topology lay_out(const CablePlan& plan, const Site& site, const std::function<bool(const std::string&)>& counts_mlx5);

// What a file describes, with no fabric beside it. A label is then read as that of the likeliest model.
Topology topology_of(TopologyFile file);

}  // namespace ibkit::fabric
