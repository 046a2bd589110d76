#pragma once

#include "ansible/task.h"
#include "opensm/opensm.h"

namespace ibkit::opensm {

enum class Verify : uint8_t { never, report, strict };

// How the managers are judged against the fabric.
struct Supervision {
    Verify verify = Verify::strict;
    std::optional<std::vector<rdma::Guid>> peers;  // the ports of the site's other managers, if they are known
    bool allow_takeover = false;
    std::chrono::seconds timeout{0};
};

// Looks at the fabric, converges on the settings, and waits until each manager is at work. Fills the task's result.
void run_managers(Task& task, const Settings& settings, const Supervision& supervision);

}  // namespace ibkit::opensm
