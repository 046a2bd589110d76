#pragma once

#include "bringup/job.h"

namespace ibkit::bringup {

// How a job ends that writes no report.
struct StageSummary {
    Strings lines = {};  // the verdict, what to do, and what was not checked
    Strings failed_hosts = {};
    bool fabric_failed = false;
};

StageSummary summarize_stages(Job& job);

}  // namespace ibkit::bringup
