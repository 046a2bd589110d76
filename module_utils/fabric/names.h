#pragma once

#include <map>

#include "fabric/topology.h"

namespace ibkit::fabric {

using NameMap = std::map<Guid, std::string>;

// The part of a switch that does in-network reductions. It looks like an adapter, but has neither host nor cable.
bool is_aggregation_node(const Node& node);
// An adapter of a host.
bool is_host(const Node& node);
bool is_internal(const Topology& topology, const Cable& cable);
// The node's GUID, and those of its ports.
std::vector<Guid> guids_of(const Node& node);

// In lower case, with single blanks.
std::string folded(std::string_view name);
// The same, and without a host's domain.
std::string short_name(std::string_view name);

// The nodes of a topology as people know them.
class Names {
  public:
    Names(const Topology& topology, const NameMap& map);

    // "leaf003" or "gpu-041 mlx5_2", as bytes. Empty for a node that nobody has named.
    const std::string& name(uint32_t node) const { return entries_.at(node).name; }
    // "gpu-041", in lower case and without its domain. Empty unless the node is a named adapter.
    const std::string& host(uint32_t node) const { return entries_.at(node).host; }
    // "gpu-" of that host: what the names of like hosts have in common.
    std::string family(uint32_t node) const;
    // "mlx5_2", or empty.
    std::string device(uint32_t node) const;
    // Whether the name tells the node from all others.
    bool is_named_uniquely(uint32_t node) const { return entries_.at(node).unique; }
    // Lower-case spellings of the whole name, the most exact first.
    Strings spellings(uint32_t node) const;
    // A user's name means a node if they have a key in common: a spelling, the host, or a GUID.
    Strings keys(uint32_t node) const;
    static Strings keys_of(const std::string& name);

    // Safe to show, and with the GUID where the name does not tell the node from others. Without a name, the plan's.
    const std::string& label(uint32_t node) const { return entries_.at(node).label; }
    // What is written on the panel or in the plan, where that is not the port's number: "17/1". Safe to show.
    std::string port_label(PortRef port) const;
    // "leaf003 port 21". An adapter's only port goes without its number.
    std::string end(PortRef port) const;
    // With all that helps to find it: "leaf003 port 33 (label 17/1, rack R9, U30)".
    std::string plug(PortRef port) const;
    // Two plugs, a switch's first: "leaf003 port 21 <-> gpu-041 mlx5_2", and the cable's ID if the plan has one.
    std::string link(PortRef one, PortRef other) const;

  private:
    struct Entry {
        std::string name, host, label;
        bool unique = false;
    };
    const Topology* topology_;
    std::vector<Entry> entries_;
};

}  // namespace ibkit::fabric
