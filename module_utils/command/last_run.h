#pragma once

#include "ansible/json.h"
#include "system/plan.h"

// What a bring-up leaves on a host, so that the command gives the same verdict. It is root's, whoever reads it.
namespace ibkit::command {

// It is there even without any option, since later runs refresh it only where they find it.
inline constexpr const char* kHostFile = "/var/lib/ibkit/command/host";

struct LastScan {
    std::string run;                // the time at which it started
    Json options = Json::object();  // of ib_fabric, for every fabric
    Json fabrics = Json::array();   // those that this host scanned: `number`, and the `options` for that one
    bool has_m_key = false;
};

// These throw if the file is damaged, or of a later release.
std::optional<LastScan> read_last_scan(const Files& files);
// Options of ib_host_check.
std::optional<Json> read_host_options(const Files& files);

// Keeps copies of the files that its options name, since the cache may be deleted or get another run's.
void store_last_scan(const Files& files, LastScan scan);
void plan_host_options(Plan& plan, const Files& files, const Json& options);

}  // namespace ibkit::command
