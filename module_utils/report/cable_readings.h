#pragma once

#include "fabric/checks/assessment.h"
#include "report/report.h"

namespace ibkit::report {

// Takes what a snapshot has of the cables and the switches' health, once the findings have their places. `positions`
// has each node's index in the map.
void add_cable_readings(Report& report, const fabric::NamedFabric& fabric, int number,
                        const std::vector<size_t>& positions);

// "cable-inventory.csv", and "cable-inventory-2.csv" for a further fabric.
std::string inventory_file(int fabric);

}  // namespace ibkit::report
