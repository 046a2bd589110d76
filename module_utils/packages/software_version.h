#pragma once

#include <nlohmann/json_fwd.hpp>

#include "packages/bundle.h"
#include "packages/ofed.h"

namespace ibkit::packages {

// An item of `versions`, for the plan table and the report.
struct SoftwareVersion {
    std::string kind;
    std::string name;
    std::optional<std::string> current = {};
    std::optional<std::string> target = {};
    std::string status = "current";
    std::string needs = {};
    std::string message = {};
};

nlohmann::json as_versions(const SoftwareVersion& row);

// `installs` is whether the run installed it, or would.
SoftwareVersion describe_bundle(const Bundle& bundle, const std::optional<std::string>& installed, bool installs,
                                bool check_mode);
// After the planner's last plan, of which `needs` are.
SoftwareVersion describe_driver(const OfedPlanner& planner, const std::vector<RebootNeed>& needs, bool check_mode);
// For a host whose repository is yet to be set up.
SoftwareVersion describe_awaited_driver(const OfedPlanner& planner);

}  // namespace ibkit::packages
