#pragma once

#include <nlohmann/json_fwd.hpp>

#include "report/report.h"

// report.json, which docs/report.md describes, and the parts of it that the module returns.
namespace ibkit::report {

inline constexpr int kReportVersion = 1;

nlohmann::json as_json(const DeviceVersion& row);

// All but `previous`, which takes this text to find.
std::string render_json(const Report& report);
void add_key(std::string& text, const char* key, const nlohmann::json& value);

}  // namespace ibkit::report
