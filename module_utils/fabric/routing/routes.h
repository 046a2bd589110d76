#pragma once

#include <map>
#include <set>

#include "fabric/topology.h"

// What the subnet manager has set up, as far as it was read.
namespace ibkit::fabric {

// By node: the port that leads to each LID. A port that the switch lacks, such as 255, means no route.
using ForwardingTables = std::map<uint32_t, std::vector<uint8_t>>;

// A port with an LMC has several.
inline uint16_t last_lid(const Port& port) {
    return std::min(port.lid.value_or(0) + (1 << (port.lmc.value_or(0) & 7)) - 1, 0xbfff);
}

// 64 LIDs of a switch's table.
struct TableBlock {
    uint32_t node = 0;
    uint16_t number = 0;
    auto operator<=>(const TableBlock&) const = default;
};

// A way through a switch.
struct Turn {
    uint32_t node = 0;
    uint8_t in = 0, out = 0;
    auto operator<=>(const Turn&) const = default;
};

struct LaneTable {
    uint64_t lanes = 0;       // the VL of each SL in 4 bits, SL 0 in the highest
    uint8_t operational = 0;  // how many VLs the port out runs

    uint8_t lane_of(uint8_t level) const { return lanes >> (60 - 4 * level) & 15; }
};

using LidPair = std::pair<uint16_t, uint16_t>;  // source, destination

struct RoutingFigures {
    uint64_t pairs = 0, missing_pairs = 0;  // of a source port and a destination LID
    std::map<size_t, uint64_t> hops;        // pairs by cables crossed
    std::optional<bool> has_credit_loop;
    std::optional<double> bisection_gbps, oversubscription;
    std::map<uint32_t, std::map<uint8_t, uint32_t>> loads;  // destination LIDs, by node and port to another switch
};

struct Routes {
    ForwardingTables tables;
    std::set<TableBlock> unread;
    std::set<PortRef> doubtful;  // switches' ports whose links have come or gone since they were found
    bool kept_changing = false;
    // Read only where routes form a cycle.
    std::map<Turn, LaneTable> lanes;
    std::map<LidPair, uint8_t> levels;

    std::optional<RoutingFigures> figures;  // once they are checked
};

}  // namespace ibkit::fabric
