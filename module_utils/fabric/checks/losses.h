#pragma once

#include "fabric/checks/assessment.h"

// What earlier scans saw, and this one does not.
namespace ibkit::fabric {

// The snapshot's fabric, with the cables that it remembers as lost put back.
Topology with_lost_cables(Topology earlier);

// False if nothing but a stray cable is common to both. A scan that did not finish may have seen too little to tell.
bool may_be_same_fabric(const Topology& earlier, const Topology& now);

class Losses {
  public:
    // A cable is not lost if it was moved, or if another has taken its port. Nor is one that `plan` lacks, which may be
    // null, or one at a node in `accepted`: a name, "NAME port N" or "all".
    Losses(const NamedFabric& earlier, const NamedFabric& now, const NamedFabric* plan, const Strings& accepted,
           const NameMap& name_map);

    // Adds one finding for each cause. This object must outlive the assessment.
    void report(Assessment& assessment) const;
    std::vector<LostCable> to_remember() const;

  private:
    bool is_reported_ = true;
    std::optional<NamedFabric> gone_;               // the lost cables. Nodes that are still there have today's names
    std::vector<std::optional<uint32_t>> present_;  // by node of gone_
};

}  // namespace ibkit::fabric
