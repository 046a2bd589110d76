#pragma once

#include "ansible/json.h"
#include "packages/driver_facts.h"

namespace ibkit::facts {

// The facts `driver` and `os`.
Json describe_driver(const packages::DriverFacts& driver);
Json describe_os(const Os& os);

}  // namespace ibkit::facts
