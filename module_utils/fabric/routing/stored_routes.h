#pragma once

#include <nlohmann/json_fwd.hpp>

#include "fabric/formats/snapshot.h"
#include "fabric/routing/routes.h"

// Routes in a snapshot and a result.
namespace ibkit::fabric {

nlohmann::json describe_routing(const RoutingFigures& figures);

// Adds the figures and, if asked, all that it takes to check the routes again. The lists refer to `topology`.
void add_stored_routes(std::vector<SnapshotList>& lists, const Topology& topology, bool with_tables);
// Takes an item of the list `key` into `topology.routes`, if it is one of those.
void read_stored_routes(std::string_view key, const nlohmann::json& item, Topology& topology);

}  // namespace ibkit::fabric
