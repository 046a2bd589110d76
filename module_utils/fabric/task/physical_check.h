#pragma once

#include "fabric/physical/reader.h"
#include "fabric/task/memory.h"

namespace ibkit::fabric {

// The task's steps for the physical layer, in their order. The request must outlive it.
class PhysicalCheck {
  public:
    // Has the scan of `request` take the first of two samples.
    PhysicalCheck(Request& request, bool is_live);
    PhysicalCheck(const PhysicalCheck&) = delete;
    PhysicalCheck& operator=(const PhysicalCheck&) = delete;

    // Before the planes are folded.
    void read(Topology& topology);
    // After the other checks.
    void judge(Assessment& assessment, const Host& host, const Memory& memory);

  private:
    void note_unread(Assessment& assessment, const PhysicalLayer& layer) const;

    const Request& request_;
    std::optional<PhysicalReader> reader_;  // in a scan
};

}  // namespace ibkit::fabric
