#pragma once

#include "packages/driver_facts.h"
#include "packages/ofed_settings.h"
#include "results/version_row.h"

namespace ibkit::packages {

// The installed driver beside the wanted one, told from the host alone: no repository is read, and nothing is fetched.
// Its status is current, planned if they differ, or unknown.
VersionRow compare_driver(const DriverFacts& driver, const OfedSettings& settings,
                          const std::optional<Version>& release);

}  // namespace ibkit::packages
