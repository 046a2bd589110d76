#pragma once

#include "fabric/formats/cable_plan.h"

// Tells a host's device from a switch's label. What a label means is for fabric/plan/ to say.
namespace ibkit::fabric::sheet {

// "mlx5_0", "mlx5_0:2", "HCA-1", "ib0" or "ibp24s0".
bool is_device_name(std::string_view cell);
// "21", "Port 21", "1/17/1", "IB1/2", "sw1p1", "Blade 16_Port 2/20" or "Jan-32".
bool is_port_label(std::string_view cell);
// A whole number without a spreadsheet's format: "21.0" gives "21", and "2E+05" or "200,000" gives "200000".
std::string as_typed(std::string cell);
// "Switch", "Host" and the like.
std::optional<NodeKind> kind_of_type(std::string_view cell);

// Sets the end's port and device from the cells under those titles, each of which may hold the other.
void set_port(PlannedEnd& end, std::string port, std::string device = "");

}  // namespace ibkit::fabric::sheet
