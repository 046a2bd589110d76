#pragma once

#include <poll.h>

#include "system/job.h"
#include "system/wait.h"

namespace ibkit::perftest {

// As after Ctrl-C on the controller.
inline bool nobody_reads_the_result() {
    pollfd output{STDOUT_FILENO, 0, 0};
    return ::poll(&output, 1, 0) > 0;
}

// Waits until the job ends, the time is up or the connection closes. False for the last: load is then of no use.
inline bool attend(const Job& job, std::chrono::seconds limit) {
    wait_until(limit, [&] { return !job.running() || nobody_reads_the_result(); });
    return !nobody_reads_the_result();
}

}  // namespace ibkit::perftest
