#include "perftest/port_facts.h"

namespace ibkit::perftest {
namespace {

double data_rate(const rdma::LinkRate& rate) {
    const double lane = rate.gbps / rate.lanes.value_or(4);
    if (lane <= 10 && rate.speed != "FDR10") return rate.gbps * 8 / 10;  // SDR, DDR and QDR count their line code
    return rate.speed == "FDR" ? rate.gbps * 54.5 / 56 : rate.gbps;
}

}  // namespace

std::optional<double> payload_gbps(const rdma::PcieLink& pcie) {
    constexpr double kPayloadShare = 0.85;  // what packet headers leave
    if (!pcie.speed_gts || !pcie.width) return std::nullopt;
    return *pcie.speed_gts * *pcie.width * (*pcie.speed_gts < 8 ? 8.0 / 10 : 128.0 / 130) * kPayloadShare;
}

std::optional<double> PortFacts::link_gbps() const { return rate ? std::optional(data_rate(*rate)) : std::nullopt; }

std::optional<double> PortFacts::ceiling_gbps() const {
    if (!rate) return std::nullopt;
    double least = std::min(data_rate(*rate), payload_gbps(pcie).value_or(data_rate(*rate)));
    for (const rdma::PcieLink& bridge : bridges) least = std::min(least, payload_gbps(bridge).value_or(least));
    return least;
}

}  // namespace ibkit::perftest
