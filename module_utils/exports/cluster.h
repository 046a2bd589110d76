#pragma once

#include <list>

#include "exports/fabric.h"
#include "fabric/known_hosts.h"
#include "report/report.h"

// What the tools next door are told: Slurm, Prometheus and NetBox.
namespace ibkit::exports {

enum class Scan : uint8_t { not_asked_for, whole, incomplete };

// What every format is made from.
struct Cluster {
    std::string name = {};  // if empty, it is derived from the hosts' names
    std::string flow = {};  // bringup, health, or scan for the command
    Scan scan = Scan::whole;
    std::optional<std::chrono::sys_seconds> checked_at = {};
    std::list<Fabric> fabrics = {};

    Strings inventory = {};    // if there is one, no other host counts
    Strings slurm_nodes = {};  // if they are given, likewise
    Strings spared = {};       // hosts that are never drained
    fabric::KnownHosts known = {};
};

// A file's text, and what its reader should be told.
struct Export {
    std::string text;
    Strings notes = {};
};

// Slurm reads the digits at the end of a node's or a switch's name as one number, which must fit.
bool ends_in_huge_number(const std::string& name);

// From any name of a host to the one that it has in Slurm.
class NodeNames {
  public:
    // Sets the `hosts` of each fabric.
    explicit NodeNames(Cluster& cluster);

    // Empty for a host that is no node.
    std::string of(const std::string& host) const;
    // Also those that no fabric has.
    const std::set<std::string>& all() const { return all_; }
    // Sentences on the hosts and adapters that got no name.
    const Strings& notes() const { return notes_; }

  private:
    std::string host_called(const std::string& name) const;
    std::string node_of_host(const std::string& host) const;
    std::string host_described(const Fabric& fabric, uint32_t node) const;
    void name_adapters(Fabric& fabric, const std::set<std::string>& found_by_guid);

    const Cluster& cluster_;
    std::set<std::string> inventory_, all_;
    std::map<std::string, std::string> nodes_;      // the given ones, by host
    std::map<std::string, std::string> spellings_;  // of the hosts that only the fabric names
    Strings notes_;
};

// The name that was given, or else what most hosts' names have in common: "gpu" of gpu-041.
std::string name_of_cluster(const Cluster& cluster, const NodeNames& nodes);

}  // namespace ibkit::exports
