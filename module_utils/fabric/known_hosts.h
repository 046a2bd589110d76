#pragma once

#include <unordered_map>

#include "fabric/topology.h"

namespace ibkit::fabric {

// What hosts say of their own ports, which the fabric does not tell.
struct KnownPort {
    std::string device, interface;
    uint8_t number = 1;
    std::optional<Guid> guid;  // of an InfiniBand port
};
struct KnownHost {
    std::string name;  // in the inventory
    std::vector<KnownPort> ports;
};

class KnownHosts {
  public:
    void add(KnownHost host, const std::string& hostname);
    // By either name, without regard to letter case or domain. Null if no host has it, or several.
    const KnownHost* find(const std::string& name) const;
    // The host and its port; null if there is none.
    std::pair<const KnownHost*, const KnownPort*> owner_of(Guid guid) const;
    bool empty() const { return hosts_.empty(); }

  private:
    std::vector<KnownHost> hosts_;
    std::unordered_map<std::string, std::optional<size_t>> by_name_;
    std::unordered_map<uint64_t, std::pair<size_t, size_t>> by_guid_;
};

}  // namespace ibkit::fabric
