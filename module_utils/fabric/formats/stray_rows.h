#pragma once

#include "fabric/formats/cells.h"

// Whether a row that no known titles explain is a cable all the same.
namespace ibkit::fabric::sheet {

// It has names and ports, but so may a row of an inventory.
bool may_be_cable(const Strings& row);
// It has two ends, each with its name and its port.
bool is_surely_cable(const Strings& row);
// As a list without titles has them: a name, a port, and another name.
bool starts_as_cable(const Strings& row);

}  // namespace ibkit::fabric::sheet
