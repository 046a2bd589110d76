#pragma once

#include <map>
#include <nlohmann/json_fwd.hpp>

#include "fabric/formats/snapshot.h"
#include "fabric/mad/scanner.h"
#include "fabric/routing/routes.h"

// The switches' forwarding tables, from which any route follows without asking the fabric again.
namespace ibkit::fabric {

// The port by which each node sends a packet on, starting with `from`. Empty if the tables do not lead to `to`. Two
// ports of one switch need no table.
std::vector<PortRef> follow_tables(const Topology& topology, const ForwardingTables& tables, PortRef from, PortRef to);

// A finding of the scan that wrote a snapshot.
struct SavedFinding {
    std::string check;
    std::string message;
    std::vector<std::pair<std::string, int>> ends;  // a node's label, and a port or 0
    bool is_error = false;
    bool acknowledged = false;
};

// One of the `findings` that ib_fabric returns or stores.
SavedFinding read_saved_finding(const nlohmann::json& json);

// What a snapshot holds besides its topology.
struct SnapshotNotes {
    ForwardingTables tables;
    std::vector<SavedFinding> findings;
};
// `file` is for errors.
SnapshotNotes parse_snapshot_notes(std::string_view text, const std::string& file);

}  // namespace ibkit::fabric
