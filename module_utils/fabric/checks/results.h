#pragma once

#include <nlohmann/json_fwd.hpp>

#include "fabric/checks/cable_details.h"
#include "fabric/checks/counter_checks.h"
#include "fabric/formats/snapshot.h"
#include "fabric/routing/route_health.h"

// The parts of ib_fabric's result. Lists are cut, since AWX drops large results; a snapshot has them whole.
namespace ibkit::fabric {

void describe_verdict(nlohmann::json& result, const Assessment& assessment);
void describe_fabric(nlohmann::json& result, const Assessment& assessment, const std::vector<CableEnd>& cables,
                     const CounterLimits& limits);
nlohmann::json describe_route(const Assessment& assessment, const Route& route);
// These refer to the arguments.
std::vector<SnapshotList> snapshot_lists(const Assessment& assessment, const std::vector<CableEnd>& cables);

}  // namespace ibkit::fabric
