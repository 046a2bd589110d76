#pragma once

#include <functional>

#include "fabric/topology.h"

// Our own format: JSON that holds all of a Topology. Nodes are read and written one at a time, so that a large fabric
// is never one JSON tree.
namespace ibkit::fabric {

// A further list at the top of a snapshot.
struct SnapshotList {
    std::string key;
    size_t size;
    std::function<std::string(size_t)> item;  // as JSON
};

bool is_snapshot(std::string_view text);
// `file` is for errors.
Topology parse_snapshot(std::string_view text, const std::string& file);
std::string render_snapshot(const Topology& topology, std::vector<SnapshotList> lists = {});

}  // namespace ibkit::fabric
