#pragma once

#include "fabric/mad/prober.h"

namespace ibkit::fabric::partitions {

// Reads P_Key tables into Port::pkeys. A table that cannot be read is then unknown, also if it was known before.
class KeyReader {
  public:
    KeyReader(Prober& prober, Topology& topology) : prober_(prober), topology_(topology) {}

    void read_own(const std::vector<PortRef>& ports);
    // Those of the switches' ports opposite, where they enforce. It stops at the block that has the last key needed.
    void read_opposite(const std::vector<PortRef>& ports);

  private:
    struct Table {
        PortRef port;
        uint32_t slots = 0;
        std::optional<PortRef> needed_by = {};
        std::vector<uint16_t> keys = {};
    };
    void read_block(Table table, uint32_t block);

    Prober& prober_;
    Topology& topology_;
};

}  // namespace ibkit::fabric::partitions
