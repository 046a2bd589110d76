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

}  // namespace ibkit::bringup
