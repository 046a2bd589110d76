#pragma once

#include "bringup/scan.h"

// Finds every fabric that a host's port is on, and scans each.
namespace ibkit::bringup {

struct Scanned {
    int fabric;
    ScanPort from;
    ModuleResult result;
};

// Ports that have a link, and that no scan reached for one cause.
struct Unreached {
    enum class Cause : uint8_t { scan_failed, cut_off, scan_unfinished, too_many };
    Cause cause;
    int fabric = 0;       // that they were on before, if any
    std::string failure;  // of the first scan that was tried
    std::vector<ScanPort> ports;
};

struct Survey {
    std::vector<Scanned> scans;  // by their fabrics' numbers
    std::vector<Unreached> unreached;
    ModuleResult failure;  // if there is no scan at all
};

// A cluster with one fabric costs one scan. Otherwise the fabrics are first told apart, once in a job, by scans of
// their extent, which send few packets. `names` are for the kind `extent`.
Survey survey_fabrics(Job& job, Scan kind, const Strings& names = {});

// Leaves the plan and the options on each host that has scanned, and in a bring-up installs the command ibkit there.
void leave_for_command(Job& job, const Survey& survey);

// Makes the fabric's record of `stage` from a survey, unless there can be none.
void record_scan(Job& job, const std::string& stage, Scan kind);

}  // namespace ibkit::bringup
