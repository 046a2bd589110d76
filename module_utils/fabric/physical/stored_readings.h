#pragma once

#include <nlohmann/json_fwd.hpp>

#include "fabric/names.h"
#include "fabric/physical/readings.h"

// The readings as JSON.
namespace ibkit::fabric {

inline constexpr const char* kCablesKey = "cables";
inline constexpr const char* kSwitchHealthKey = "switch_health";

// As a result has it.
nlohmann::json in_brief(const CableEnd& end, const Names& names);
// As a snapshot has them.
nlohmann::json in_full(const CableEnd& end, const Names& names);
nlohmann::json in_full(const SwitchHealth& health, const Names& names);

// Takes an item of the snapshot's list `key`, if that is one of the above. Throws Error or Json::exception.
void read_stored_reading(const std::string& key, const nlohmann::json& item, Topology& topology);
// Once the nodes are read. False if a reading is of a port or node that is not there.
bool settle_stored_readings(Topology& topology);

}  // namespace ibkit::fabric
