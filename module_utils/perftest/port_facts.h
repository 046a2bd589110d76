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

// What a PCIe link carries in one direction, in Gb/s.
std::optional<double> payload_gbps(const rdma::PcieLink& pcie);

struct PortFacts {
    Endpoint endpoint;
    std::optional<rdma::LinkRate> rate;
    rdma::PcieLink pcie;
    std::vector<rdma::PcieLink> bridges = {};  // on the way to the memory that it tests

    // The most that its link can carry, and that with the least PCIe link on its way, in Gb/s of payload.
    std::optional<double> link_gbps() const;
    std::optional<double> ceiling_gbps() const;
};

}  // namespace ibkit::perftest
