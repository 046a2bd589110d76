#pragma once

#include "report/report.h"

namespace ibkit::report {

// The hosts that need a reboot, or that check mode foresees one for.
std::set<std::string> hosts_to_reboot(const Report& report);

// For a report of check mode: the warning that counts what a real run would change, unless that is nothing.
std::optional<Fault> find_drift(const Report& report);

}  // namespace ibkit::report
