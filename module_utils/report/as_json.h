#pragma once

#include <nlohmann/json_fwd.hpp>

#include "report/report.h"

// report.json, which docs/report.md describes, and the parts of it that the module returns.
namespace ibkit::report {

inline constexpr int kReportVersion = 1;

nlohmann::json as_json(const Report& report);
nlohmann::json as_json(const DeviceVersion& row);

std::string render_json(const nlohmann::json& report);

}  // namespace ibkit::report
