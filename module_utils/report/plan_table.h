#pragma once

#include "report/report.h"

// What check mode tells of the versions that a real run would change.
namespace ibkit::report {

// Those that are not at their target, have none that covers them, or could not be read.
std::vector<DeviceVersion> open_versions(const Report& report);
// The hosts that would reboot, though none of those versions asks for that.
Strings other_reboots(const Report& report);
// What the update takes that disturbs jobs, such as "drain, burn, reboot". Empty if nothing.
std::string takes_in_words(const DeviceVersion& row);

// A line for each device, or with many of them, for each group that is treated alike. Empty if no target is named.
Strings render_plan(const Report& report);
// Every device, with all the hosts that it cuts off.
std::string render_plan_csv(const Report& report);

}  // namespace ibkit::report
