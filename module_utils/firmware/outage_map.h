#pragma once

#include <boost/dynamic_bitset.hpp>

#include "firmware/fabric_view.h"

namespace ibkit::firmware {

// Who can still reach whom while parts of a fabric are away.
class OutageMap {
  public:
    explicit OutageMap(const FabricView& fabric);

    // Fills in the device's cuts, barred_cuts, turn and hops.
    void place(RolloutDevice& device) const;

    // Parts that may be away at the same time: together they separate nothing that none of them separates alone,
    // and cut off no port that may_cut_off does not allow.
    class Company {
      public:
        explicit Company(const OutageMap& map) : map_(map) {}
        // The first part always joins.
        bool try_join(const FabricPart& part);

      private:
        const OutageMap& map_;
        std::vector<FabricPart> parts_;
        // What would be left if each part's harm stayed its own.
        std::vector<uint32_t> islands_;
        std::vector<boost::dynamic_bitset<>> routes_;
        std::set<std::string> lost_hosts_;
    };

  private:
    // A switch, or one port of an adapter, since adapters forward nothing.
    struct Vertex {
        uint32_t node = 0;
        bool is_switch = false;
        std::string host = {};
        bool may_lose_link = true;
        int hops = -1;  // from this host
        int tier = -1;  // of a switch: 0 if it has hosts, else the distance to one that has
    };
    struct Edge {
        fabric::Cable cable;
        uint32_t one = 0, other = 0;
    };
    struct Outage {
        std::vector<bool> works;        // by edge
        std::vector<uint32_t> islands;  // by vertex: one vertex of those that it can reach
        std::vector<bool> cut;          // by vertex: it is not in the largest island
    };

    uint32_t vertex_of(fabric::PortRef port) const;
    void measure(int Vertex::*distance, std::vector<uint32_t> from);
    Outage without(const std::vector<FabricPart>& parts) const;
    std::vector<boost::dynamic_bitset<>> up_down_routes(const Outage& outage) const;
    std::set<std::string> hosts_without_a_port(const Outage& outage) const;
    Strings barred_cuts(const Outage& outage) const;

    const FabricView& fabric_;
    std::vector<Vertex> vertices_;
    std::map<fabric::PortRef, uint32_t> vertex_numbers_;  // of a switch, under port 0
    std::vector<Edge> edges_;
    std::vector<uint32_t> leaves_;
    std::vector<size_t> climbs_;  // the edges whose `other` is a tier above their `one`, lowest first
    std::optional<uint32_t> origin_, master_;
    Outage whole_;
};

}  // namespace ibkit::firmware
