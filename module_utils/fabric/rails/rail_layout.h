#pragma once

#include <unordered_map>

#include "fabric/rails/rail_hosts.h"

namespace ibkit::fabric {

// By a host's ports: the leaf on which its peers have that device. Empty where they do not agree.
using HomeLeaves = std::vector<std::optional<uint32_t>>;

// Where hosts have their devices, as far as they agree. A host's peers are the like hosts on one of its leaves: those
// of its family that have the same devices, of the same models.
class RailLayout {
  public:
    explicit RailLayout(const std::vector<RailHost>& hosts);

    struct Homes {
        HomeLeaves leaves;
        bool is_borrowed = false;  // the host has no peers, so these are of hosts with a few devices more or fewer
    };
    Homes homes_of(const RailHost& host) const;

    // Whether the leaf has a rail of like hosts, and no other of them has that device there without belonging there.
    bool is_lone_guest(const RailHost& host, size_t port) const;

  private:
    struct Leaf {
        std::vector<const RailHost*> hosts;
        HomeLeaves homes;
    };
    using DeviceKeys = std::vector<std::pair<std::string, uint16_t>>;
    struct Kind {
        DeviceKeys devices;
        std::vector<const RailHost*> hosts;
        std::unordered_map<uint32_t, Leaf> leaves;
        std::vector<bool> is_rail;  // by device
    };

    static DeviceKeys keys_of(const RailHost& host);
    static HomeLeaves closest_homes(const Kind& kind, const RailHost& host);
    static void find_rails(Kind& kind);
    static HomeLeaves rails_for(const Kind& kind, const RailHost& host);
    const Kind& kind_of(const RailHost& host) const { return kinds_.at({host.family, keys_of(host)}); }

    std::map<std::pair<std::string, DeviceKeys>, Kind> kinds_;
    std::unordered_map<uint32_t, const Kind*> usual_kinds_;  // by leaf
};

}  // namespace ibkit::fabric
