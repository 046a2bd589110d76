#pragma once

#include <functional>

#include "fabric/topology.h"
#include "system/error.h"
#include "system/text.h"

namespace ibkit::fabric {

// Which of this host's ports to work from. With nothing set: the first InfiniBand port whose link is up.
struct PortChoice {
    std::optional<std::string> device;
    std::optional<int> port;
    std::optional<Guid> guid;
    Strings exclude = {};
    bool check_mode = false;  // then no SMI device is made for it
};

// Is told many times a second what the scan is doing, and how many answers that has had.
using ScanProgress = std::function<void(std::string_view activity, size_t answers)>;

class MadWindow;

struct ScanSettings {
    PortChoice from;
    uint64_t m_key = 0;
    int in_flight = 64;
    int in_flight_per_node = 2;
    int retries = 6;
    std::chrono::milliseconds reply_timeout{500};
    std::chrono::seconds deadline{600};  // of the whole scan
    bool counters = true;
    bool pkeys = true;
    bool firmware = true;
    std::chrono::milliseconds second_sample_after{0};  // 0: one sample
    ScanProgress progress = {};
    // Before the pause between two samples. The nodes are not yet in their order.
    std::function<void(MadWindow&, const Topology&)> at_first_sample = {};
};

// Waiting may cure it.
class PortDown : public Error {
  public:
    using Error::Error;
};

// These throw Error, each cause with its own message, if this host cannot send MADs.
Topology scan(const ScanSettings& settings);

// Who manages the fabric. Asks no more than that takes: the nodes have no counters, keys or firmware.
Topology scan_for_managers(const ScanSettings& settings);

// Resets the error counters of these ports, and gives those that did not confirm it.
std::vector<PortRef> clear_counters(const ScanSettings& settings, const Topology& topology,
                                    const std::vector<PortRef>& ports);

struct Route {
    std::vector<PortRef> exits;         // the port by which each node sends the packet on, starting with `from`
    std::optional<std::string> broken;  // why it does not arrive
};
// Follows the switches' forwarding tables, as ibtracert does.
Route trace_route(const ScanSettings& settings, const Topology& topology, PortRef from, PortRef to);

// The same over a port that is open already.
class Transport;
Topology scan(Transport& transport, const ScanSettings& settings);
std::vector<PortRef> clear_counters(Transport& transport, const ScanSettings& settings, const Topology& topology,
                                    const std::vector<PortRef>& ports);
Route trace_route(Transport& transport, const ScanSettings& settings, const Topology& topology, PortRef from,
                  PortRef to);

}  // namespace ibkit::fabric
