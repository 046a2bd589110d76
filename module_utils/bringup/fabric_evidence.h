#pragma once

#include "bringup/job.h"

namespace ibkit::bringup {

// What the fabric's records say against hosts. A record that is missing or cut short clears none of those it is about.
class FabricEvidence {
  public:
    // `stages` are those of the run.
    FabricEvidence(Job& job, const Strings& stages);

    bool clears(const std::string& host) const {
        return !clears_nobody_ && !blamed_.contains(host) && (measured_.contains(host) || !needs_measuring_);
    }

  private:
    std::set<std::string> blamed_, measured_;
    bool needs_measuring_ = false, clears_nobody_ = false;
};

// What the last scan says of the hosts of a return to service. Faults elsewhere on the fabric are not held against
// them.
struct OwnFaults {
    Findings findings = {};
    std::set<std::string> blamed = {};
    std::set<std::string> unjudged = {};  // there is no scan, or its list of errors was cut short
};
OwnFaults faults_at_own_cables(Job& job);

}  // namespace ibkit::bringup
