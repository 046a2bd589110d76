#pragma once

#include <memory>

#include "fabric/mad/mad.h"
#include "fabric/mad/scanner.h"

// This host's way onto the fabric.
namespace ibkit::fabric {

class Transport {
  public:
    using Clock = std::chrono::steady_clock;
    struct Received {
        mad::Packet packet;
        bool whole;  // if not, only its header counts: it is cut short, or our own request that timed out
    };

    virtual ~Transport() = default;
    virtual void send(const mad::Request& request, const mad::Packet& packet, std::chrono::milliseconds timeout) = 0;
    // May give up before `wait` is over.
    virtual std::optional<Received> receive(std::chrono::milliseconds wait) = 0;
    virtual Clock::time_point now() const { return Clock::now(); }
};

struct LocalPort {
    std::string device;
    int number = 0;
    Guid guid;
    bool infiniband = true;
    bool link_up = true;
    bool may_manage = true;  // it may send subnet MADs, itself or through `planes`
    int pkey_index = 0;      // of the default partition
    bool is_nvlink_bridge = false;
    bool lacks_smi_device = false;  // it may have planes, and open_port then makes one

    // A port of the SMI device. Subnet MADs go through the first of a multi-plane port's.
    struct Plane {
        std::string device;
        int number = 0;
    };
    std::vector<Plane> planes = {};

    std::string text() const { return cat(device, " port ", number); }
};

// From libibumad, so that it is the same view as that of the diagnostic tools.
std::vector<LocalPort> local_ports(const PortChoice& choice);
LocalPort choose_port(const std::vector<LocalPort>& ports, const PortChoice& choice);
std::unique_ptr<Transport> open_port(const LocalPort& port, const PortChoice& choice);
std::unique_ptr<Transport> open_port(const PortChoice& choice);

}  // namespace ibkit::fabric
