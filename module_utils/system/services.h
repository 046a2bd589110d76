#pragma once

#include "system/host.h"
#include "system/plan.h"

namespace ibkit {

bool systemd_is_running(const Files& files);
bool has_unit(const Files& files, std::string_view unit);
bool unit_is_active(const Host& host, const std::string& unit);
bool unit_is_enabled(const Host& host, const std::string& unit);
// Has systemd read its files again, if it runs.
void reload_systemd(const Host& host);

// Keeps a copy of this very program at `path`, for a unit to run.
void plan_own_copy(Plan& plan, const Files& files, const std::string& path);
// Installs a unit of our own and has it started at boot. It is not started now.
void plan_boot_unit(Plan& plan, const Host& host, const std::string& unit, const std::string& content);
void plan_no_boot_unit(Plan& plan, const Host& host, const std::string& unit);

}  // namespace ibkit
