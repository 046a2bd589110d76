#pragma once

#include "fabric/checks/losses.h"
#include "fabric/task/inputs.h"
#include "fabric/task/request.h"

namespace ibkit::fabric {

// What the option links_restarted says.
Baseline::Settled restarted_on_purpose(const IbFabricOptions& options);

// What the earlier scan means for this one, and what the next must know. Without `since` it is only handed on.
class Memory {
  public:
    // Throws if `since` is newer than the scan.
    Memory(const IbFabricOptions& options, const Request& request, const Inputs& inputs, const NamedFabric& fabric);

    void report_losses(Assessment& assessment) const;
    // Null if growth is not to be judged against an earlier scan.
    const Baseline* counters() const { return judges_ ? counters_ : nullptr; }
    void hand_on(Topology& topology) const;

  private:
    bool judges_;
    Baseline::Settled settled_ = Baseline::Settled::none;
    bool is_of_other_fabric_ = false;
    const Baseline* counters_ = nullptr;
    std::optional<Losses> losses_;
};

}  // namespace ibkit::fabric
