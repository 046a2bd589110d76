#pragma once

#include <memory>

#include "fabric/names.h"
#include "fabric/routing/forwarding.h"
#include "options/ib_perf_plan.h"
#include "perftest/port_facts.h"

// The ports that can be measured, and what lies between them.
namespace ibkit::performance {

struct TestPort : perftest::PortFacts {
    size_t rail = 0;
    size_t slot = 0;  // a card's ports share it
    std::optional<rdma::Guid> guid;
    std::optional<long> gpu;
    Strings slot_findings;        // of the host checks
    bool slot_has_error = false;  // among those
    bool rate_is_named = false;   // by them
    std::optional<fabric::PortRef> on_fabric;
    std::optional<uint32_t> leaf;
    double ceiling = 0;     // Gb/s, or 0 if the rate is unknown
    double attainable = 0;  // the same with the fastest partner that its rail has
};

// What can be slow by itself: a port's sending, its receiving, or one direction of a cable between switches.
using Part = size_t;
inline Part sending(size_t port) { return 2 * port; }
inline Part receiving(size_t port) { return 2 * port + 1; }
inline size_t port_of(Part part) { return part / 2; }

struct Path {
    std::vector<Part> parts;  // the sending, the receiving, and then the cables
    std::vector<uint32_t> switches;
    bool known = false;  // or else it lacks its cables and switches
    double ceiling = 0;
};

using HostList = std::vector<IbPerfPlanOptions::HostsItem>;

class Testbed {
  public:
    explicit Testbed(const HostList& hosts);
    Testbed(const Testbed&) = delete;
    Testbed& operator=(const Testbed&) = delete;
    ~Testbed() = default;

    // From one of our snapshots, or any other file that tells the ports' GUIDs. `file` is for errors.
    void learn_fabric(std::string_view text, const std::string& file, const fabric::NameMap& names);
    void add_finding(const fabric::SavedFinding& finding);

    std::vector<TestPort> ports;  // the active ones, in the hosts' order
    std::vector<std::vector<size_t>> rails;
    Strings hosts_without_ports;
    Strings hosts_with_named_faults;  // whose lack of a port the host checks have told

    Path path(size_t sender, size_t receiver) const;
    size_t part_count() const { return 2 * ports.size() + exits_.size(); }
    bool is_cable(Part part) const { return part >= 2 * ports.size(); }
    // The same for both directions of a port or cable.
    Part whole(Part part) const;
    std::string name_of(Part part) const;

    // Of a port's or cable's link: empty if the snapshot does not have it.
    std::vector<fabric::PortRef> ends_of(Part part) const;
    std::string link_name(Part part) const;
    const std::string& label(uint32_t node) const { return names_->label(node); }
    // What scans found wrong with that link.
    std::vector<fabric::SavedFinding> findings_on(Part part) const;

  private:
    void assign_rails(const std::vector<std::vector<size_t>>& by_host);
    double cable_gbps(fabric::PortRef exit) const;

    fabric::Topology topology_;
    std::unique_ptr<fabric::Names> names_;
    fabric::ForwardingTables tables_;
    std::vector<fabric::PortRef> exits_;  // of the cables between switches, sorted
    std::vector<double> exit_gbps_;
    std::multimap<std::pair<std::string, int>, fabric::SavedFinding> findings_;
};

}  // namespace ibkit::performance
