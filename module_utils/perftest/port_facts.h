#pragma once

#include "rdma/devices.h"
#include "system/text.h"

namespace ibkit::perftest {

struct Endpoint {
    std::string host;
    std::string address;  // where the other end reaches it for the handshake
    std::string device;
    int port = 1;

    std::string text() const { return cat(host, " ", device, port == 1 ? "" : cat(" port ", port)); }
};

struct PortFacts {
    Endpoint endpoint;
    std::string state;
    std::optional<rdma::LinkRate> rate;
    rdma::PcieLink pcie;

    // The most that the link, the slot and both together can carry, in Gb/s of payload.
    std::optional<double> link_gbps() const;
    std::optional<double> slot_gbps() const;
    std::optional<double> ceiling_gbps() const;
};

}  // namespace ibkit::perftest
