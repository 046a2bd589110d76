#pragma once

#include "fabric/topology.h"
#include "options/ib_perf_plan.h"
#include "performance/path.h"
#include "perftest/port_facts.h"

// The ports that can be measured, from the hosts' facts.
namespace ibkit::performance {

// What ports of a host have in common, and may overload: a PCIe link or a physical port.
struct Feed {
    std::string name;  // within the host
    double gbps = 0;
};

struct TestPort : perftest::PortFacts {
    std::optional<rdma::Guid> guid;
    std::optional<long> gpu;
    std::string model;
    std::string card;           // its PCIe slot
    std::string physical_port;  // under Socket Direct, two devices have one
    std::string subnet;         // ports that differ in it are on different fabrics; equal ones may be too
    bool is_virtual = false;
    bool is_reference = false;  // it is only a partner for the ports that are to be judged
    std::vector<Feed> feeds;
    rdma::PcieLink slot;          // the other end of `pcie`
    Strings slot_findings;        // of the host checks
    bool slot_has_error = false;  // among those
    bool rate_is_named = false;   // by them

    // The testbed's part.
    size_t host = 0;
    size_t place = 0;  // among its host's ports, as other hosts have them
    size_t fabric = 0, rail = 0;
    size_t hardware = 0;            // the same for ports that should do alike
    std::vector<size_t> shared;     // those of its feeds that cannot carry all their ports at once
    std::optional<size_t> network;  // whose scan found it
    fabric::PortRef on_network;
    std::optional<Part> leaf;
    double ceiling = 0;     // Gb/s, or 0 if the rate is unknown
    double attainable = 0;  // the same with the fastest partner that it has

    std::string name_in_host() const { return cat(endpoint.device, ":", endpoint.port); }
};

struct HostPorts {
    std::vector<TestPort> active;
    Strings inactive;  // by name_in_host
};
HostPorts read_host_ports(const IbPerfPlanOptions::HostsItem& host);

}  // namespace ibkit::performance
