#pragma once

#include <memory>

#include "performance/network.h"
#include "performance/test_ports.h"
#include "results/finding.h"

// The ports that can be measured, and what lies between them.
namespace ibkit::performance {

using HostList = std::vector<IbPerfPlanOptions::HostsItem>;
using Networks = std::vector<std::unique_ptr<Network>>;
using Ports = std::vector<size_t>;

class Testbed {
  public:
    Testbed(const HostList& host_list, Networks scanned);

    std::vector<TestPort> ports;  // the active ones, in the hosts' order
    std::vector<Ports> hosts;     // those that have any
    std::vector<Ports> fabrics;
    std::vector<Ports> rails;  // each within a fabric, and with at most one port of a host
    std::vector<double> shared_gbps;
    size_t turns = 1;  // the rounds that it takes to give each port of a host one test
    size_t hardware_kinds = 0;
    Networks networks;
    Strings hosts_without_ports;
    Strings hosts_with_named_faults;  // whose lack of a port the host checks have told
    Strings reference_hosts;          // if there are any, the other hosts are paired only with them
    Ports references;                 // their ports

    bool has_references() const { return !reference_hosts.empty(); }
    bool is_among_references(const Path& path) const {
        return ports[path.sender()].is_reference && ports[path.receiver()].is_reference;
    }
    // Rails that no scan has seen may be fabrics of their own.
    bool may_pair(size_t one, size_t other) const;
    Path path(size_t sender, size_t receiver) const;

    size_t part_count() const { return networks.empty() ? 2 * ports.size() : networks.back()->end_part(); }
    bool is_port(Part part) const { return part < 2 * ports.size(); }
    PartKind kind(Part part) const { return is_port(part) ? PartKind::port : element(part).kind; }
    Part reverse(Part part) const { return is_port(part) ? part ^ 1 : element(part).reverse; }
    // The same for both directions.
    Part whole(Part part) const { return std::min(part, reverse(part)); }
    // Null for a port that no scan found.
    const Network* network_of(Part part) const;
    const Network::Element& element(Part part) const { return network_of(part)->element(part); }
    // Whether it is one of that switch's cables, or a port at the end of one.
    bool hangs_on(Part part, Part switch_part) const;

    std::string name_of(Part part) const;
    const std::string& label(Part switch_part) const;
    // A switch, or the two ends of a port's or cable's link. Empty if no scan has it.
    std::vector<FabricEnd> ends_of(Part part) const;
    std::string link_name(Part part) const;
    // What scans found wrong with a port's or cable's link.
    std::vector<fabric::SavedFinding> findings_on(Part part) const;

  private:
    void place_on_networks();
    void assign_fabrics();
    std::vector<size_t> find_places(const Ports& some) const;
    void assign_rails();
    void find_shared_feeds();
    std::vector<fabric::PortRef> link_of(Part part) const;

    std::vector<Strings> inactive_;  // by host
};

}  // namespace ibkit::performance
