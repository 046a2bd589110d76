#pragma once

#include "fabric/partitions/config.h"
#include "fabric/topology.h"

namespace ibkit::fabric::partitions {

// By key, without its membership bit: whether the port is a full member. With both forms of a key, it is.
using Memberships = std::map<uint16_t, bool>;

inline Memberships memberships_in(const std::vector<uint16_t>& table) {
    Memberships memberships;
    for (const uint16_t key : table) memberships[key & kDefaultKey] |= (key & kFullMemberBit) != 0;
    return memberships;
}

// The keys of `own` that a switch's port with this table would not let through in full. The switch may have more, for
// the port's VFs.
inline std::vector<uint16_t> blocked_keys(const std::vector<uint16_t>& own, const std::vector<uint16_t>& at_switch) {
    std::vector<uint16_t> blocked;
    for (const uint16_t key : own) {
        if (!has_item(at_switch, key) && !has_item(at_switch, key | kFullMemberBit))
            blocked.push_back(key & kDefaultKey);
    }
    return blocked;
}

// The switch's port opposite a host's, if that enforces partitions.
inline std::optional<PortRef> enforcing_peer(const Topology& topology, PortRef port) {
    const std::optional<PortRef> peer = topology.port(port).peer;
    return peer && topology.node(*peer).is_switch() && topology.port(*peer).enforces_pkeys ? peer : std::nullopt;
}

}  // namespace ibkit::fabric::partitions
