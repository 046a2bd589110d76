#pragma once

#include "fabric/formats/cable_plan.h"
#include "fabric/known_hosts.h"
#include "fabric/names.h"

namespace ibkit::fabric {

// Looks a plan's names up on the fabric and in the hosts' facts.
class Site {
  public:
    // `topology` may be empty, as when a plan is read by itself.
    Site(const Topology& topology, const Names& names, const KnownHosts& hosts);

    const Topology& topology;
    const KnownHosts& hosts;

    // Of a director, one of its leaf chips.
    std::optional<uint32_t> find_switch(const PlannedEnd& end) const;
    bool has_host(const std::string& name) const;
    const std::vector<uint32_t>& adapters_of(const std::string& host) const;
    // Whether an adapter on the fabric calls itself so.
    bool has_adapter(const std::string& host, const std::string& device) const;
    std::optional<uint32_t> owner_of(Guid guid) const;
    // The InfiniBand port that the host's facts know by this name of a device or an interface.
    const KnownPort* find_port(const std::string& host, const std::string& name, uint8_t number) const;

  private:
    const Names& names_;
    std::unordered_map<std::string, uint32_t> switches_;
    std::unordered_map<std::string, std::vector<uint32_t>> adapters_;  // by host
    std::vector<std::pair<Guid, uint32_t>> by_guid_;                   // sorted
};

}  // namespace ibkit::fabric
