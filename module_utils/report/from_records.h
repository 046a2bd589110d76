#pragma once

#include "report/report.h"

namespace ibkit::report {

struct Settings {
    bool fabric = true;       // whether the run was to scan it
    bool check_mode = false;  // then nothing is expected to be measured
    Flow flow = Flow::bringup;
    Strings required = {};  // the further stages that were to run
};

// `hosts` are those that every stage should have a record of.
Report build_report(const std::vector<Record>& records, const Strings& hosts, const Settings& settings);

}  // namespace ibkit::report
