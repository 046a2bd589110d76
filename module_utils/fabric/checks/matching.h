#pragma once

#include <memory_resource>
#include <unordered_map>

#include "fabric/checks/assessment.h"
#include "fabric/graph.h"

namespace ibkit::fabric {

// A name is a key to nodes as a GUID is. One that several nodes share identifies none of them.
class NodeIndex {
  public:
    explicit NodeIndex(const NamedFabric& fabric);

    // By the first of its GUIDs, or of its spellings, that identifies a node both here and in `other`, its own index.
    std::optional<uint32_t> by_guid(uint32_t node, const NodeIndex& other) const;
    std::optional<uint32_t> by_name(uint32_t node, const NodeIndex& other) const;

  private:
    std::optional<uint32_t> owner_of(const Strings& keys, const NodeIndex& other) const;
    std::optional<uint32_t> sole_owner(const std::string& key) const;

    const NamedFabric& fabric_;
    std::pmr::monotonic_buffer_resource memory_;  // freeing a large table's entries one by one fragments the heap
    std::pmr::unordered_map<std::pmr::string, std::optional<uint32_t>> nodes_{&memory_};
};

// Which node of the fabric each node of the plan is: by GUID, by name, by host, and at last by where it is cabled.
class Matching {
  public:
    Matching(const NamedFabric& plan, const NamedFabric& fabric);
    // Where it is known already: `nodes` has the fabric's node for each of the plan's.
    Matching(const NamedFabric& plan, const NamedFabric& fabric, const std::vector<std::optional<uint32_t>>& nodes);

    const NamedFabric& plan() const { return plan_; }
    // The fabric's port for one of the plan's. The fabric may know nothing of that port but its node.
    std::optional<PortRef> locate(PortRef planned) const;
    bool is_present(uint32_t planned_node) const;
    bool is_planned(uint32_t node) const { return claimed_[node]; }
    // Pairs of a planned node and the one that has its place, but neither its GUID nor its name.
    const std::vector<std::pair<uint32_t, uint32_t>>& stand_ins() const { return stand_ins_; }

    // The plan's ports, with the fabric's, where it names a host but not which of its several adapters.
    const std::vector<std::pair<PortRef, PortRef>>& guessed_ports() const { return guessed_ports_; }

  private:
    void claim(uint32_t planned, uint32_t node);
    void match_by_identity();
    void match_by_host(bool sole_adapters);
    void match_ports_of_host(const std::vector<PortRef>& planned, std::vector<PortRef> candidates);
    void match_by_place(bool switches_only);
    bool match_next_hop(bool switches_only, bool by_ports);
    std::optional<PortRef> found_in_place_of(PortRef planned) const;
    size_t cables_in_place(uint32_t planned, uint32_t node) const;

    const NamedFabric& plan_;
    const NamedFabric& fabric_;
    std::vector<std::optional<uint32_t>> nodes_;  // by planned node
    std::map<PortRef, PortRef> ports_;            // where the plan names a host, but not which of its adapters
    std::vector<bool> claimed_;                   // by the fabric's node
    std::vector<std::pair<uint32_t, uint32_t>> stand_ins_;
    std::vector<std::pair<PortRef, PortRef>> guessed_ports_;
};

}  // namespace ibkit::fabric
