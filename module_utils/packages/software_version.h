#pragma once

#include <nlohmann/json_fwd.hpp>

#include "packages/bundle.h"
#include "packages/ofed.h"
#include "results/version_row.h"

namespace ibkit::packages {

// A result's `versions`, for the plan table and the report.
nlohmann::json as_versions(const VersionRow& row);

// `installs` is whether the run installed it, or would.
VersionRow describe_bundle(const Bundle& bundle, const std::optional<std::string>& installed, bool installs,
                           bool check_mode);
// After the planner's last plan, of which `needs` are.
VersionRow describe_driver(const OfedPlanner& planner, const std::vector<RebootNeed>& needs, bool check_mode);
// For a host whose repository is yet to be set up.
VersionRow describe_awaited_driver(const OfedPlanner& planner);

}  // namespace ibkit::packages
