#pragma once

#include "ansible/json.h"

namespace ibkit::facts {

// A name for the socket of that port of `device`, which is one of a host's `devices` as ib_facts returns them. Under
// Socket Direct, two devices have the same. Empty if the facts do not tell.
std::string physical_port_of(const std::vector<Json>& devices, const Json& device, int port);

}  // namespace ibkit::facts
