#pragma once

#include "fabric/history/history_file.h"
#include "fabric/history/verdict.h"
#include "fabric/task/request.h"

namespace ibkit::fabric {

// The task's steps for the option `history`, in their order. Without it they do nothing.
class HistoryCheck {
  public:
    // Before the scan.
    HistoryCheck(Task& task, const IbFabricOptions& options);

    // Adds the scan, if it can be. What it gives lasts as long as this object.
    LinkPasts record(Assessment& assessment, const Request& request);
    // After the counters were reset, if they are.
    void write(const Topology& topology);

  private:
    std::string why_not_recorded(const Topology& topology) const;
    void describe(Assessment& assessment);

    Task& task_;
    const IbFabricOptions& options_;
    Circumstances known_;
    std::optional<HistoryFile> file_;
    std::optional<History> history_;
    std::vector<FollowedLink> links_;
    bool is_recorded_ = false;
};

}  // namespace ibkit::fabric
