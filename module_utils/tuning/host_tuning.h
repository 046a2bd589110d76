#pragma once

#include "ansible/task.h"
#include "options/ib_tuning.h"
#include "tuning/firewall.h"
#include "tuning/memory_lock.h"
#include "tuning/port_protocol.h"

namespace ibkit::tuning {

// Everything but the ports' protocols.
class HostTuning {
  public:
    // Throws on bad options. They must outlive this.
    explicit HostTuning(const IbTuningOptions& options);

    // Also sets the result's mpi_home and mpi_ports.
    Plan plan(Task& task, const std::vector<ProtocolWish>& wishes) const;

  private:
    void plan_mpi(Plan& plan, Task& task, const std::vector<ProtocolWish>& wishes) const;

    const IbTuningOptions& options_;
    std::optional<MemoryLock> memory_lock_;
    std::vector<PortRange> firewall_ports_;
    std::optional<std::string> firewall_zone_, mpi_home_;
    Strings homes_;
};

}  // namespace ibkit::tuning
