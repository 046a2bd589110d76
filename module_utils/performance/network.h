#pragma once

#include "fabric/names.h"
#include "fabric/routing/forwarding.h"
#include "performance/path.h"

namespace ibkit::performance {

// By the name of a subnet manager's routing engine, or the first of a list.
Routing routing_of(const std::optional<std::string>& engine);

// Whether the scan holds a link's rate to be a fault.
bool is_degraded_link(const fabric::SavedFinding& finding);

// The switches and cables of one scan, as parts.
class Network {
  public:
    // From one of our snapshots, or any other file that tells the ports' GUIDs.
    Network(std::string_view text, const std::string& path, const fabric::NameMap& names, Routing how);
    Network(const Network&) = delete;
    Network& operator=(const Network&) = delete;
    ~Network() = default;

    struct Element {
        PartKind kind;
        fabric::PortRef at;  // a cable's exit; a switch; a leaf below the uplinks
        Part reverse = 0;
        double gbps = 0;                // of uplinks: the slowest. 0 is no limit
        double total_gbps = 0;          // of uplinks
        std::vector<Part> cables = {};  // of uplinks, in the upward direction
        bool is_of_pod = false;
    };

    const std::string file;
    const Routing routing;
    bool was_judged = false;  // by a scan, whose findings it has
    std::vector<fabric::SavedFinding> scan_findings;

    std::optional<fabric::PortRef> find(rdma::Guid guid) const;
    // Numbers the parts from `first` on. `measured` are the adapters' ports.
    void number_parts(Part first, const std::vector<fabric::PortRef>& measured);
    Part first_part() const { return first_; }
    Part end_part() const { return first_ + elements_.size(); }
    const Element& element(Part part) const { return elements_[part - first_]; }

    std::optional<Part> leaf_of(fabric::PortRef port) const;
    // The same for all ports that cables join.
    uint32_t island_of(fabric::PortRef port) const;
    // Adds what lies between the two.
    void lay(Path& path, fabric::PortRef from, fabric::PortRef to) const;
    // The switches whose route to that port takes this cable.
    std::vector<Part> switches_feeding(Part cable, fabric::PortRef to) const;

    std::vector<fabric::PortRef> link_at(fabric::PortRef end) const;
    const fabric::Topology& topology() const { return topology_; }
    const fabric::Names& names() const { return names_; }
    const fabric::ForwardingTables& tables() const { return tables_; }
    void add_finding(const fabric::SavedFinding& finding);
    // What scans found wrong with that link.
    std::vector<fabric::SavedFinding> findings_at(fabric::PortRef end) const;

  private:
    // Switches that cables join at or below a tier, by one of their leaves.
    struct Level {
        std::vector<uint32_t> groups;
        std::map<uint32_t, Part> uplinks = {};  // of a group; the next part is the way down
    };

    double cable_gbps(fabric::PortRef exit) const;
    std::optional<Part> cable_at(fabric::PortRef exit) const;
    uint32_t far_node(fabric::PortRef end) const;
    std::vector<size_t> find_tiers() const;
    void group_switches();
    void add_uplinks(Level& level, const std::vector<size_t>& tiers, size_t tier);

    fabric::Topology topology_;
    fabric::Names names_;
    fabric::ForwardingTables tables_;
    std::map<rdma::Guid, fabric::PortRef> by_guid_;
    std::multimap<std::pair<std::string, int>, fabric::SavedFinding> findings_;
    Part first_ = 0;
    std::vector<fabric::PortRef> exits_;  // of the cables between switches, sorted
    std::vector<Element> elements_;       // those cables come first
    std::vector<Part> switch_parts_;      // by node
    std::vector<size_t> measured_ports_;  // by node
    std::vector<Level> levels_;           // in the last, each group is an island
};

}  // namespace ibkit::performance
