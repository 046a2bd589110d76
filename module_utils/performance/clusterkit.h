#pragma once

#include <map>

#include "results/finding.h"

// The results of NVIDIA's ClusterKit, which compares every pair of hosts.
namespace ibkit::performance {

using HostPair = std::pair<std::string, std::string>;  // in alphabetical order

struct KitMatrix {
    std::map<HostPair, double> figures;  // Gb/s or µs, of the pairs that were measured
    bool bidirectional = true;           // then a bandwidth is the sum of both directions
};

// bandwidth.json or latency.json. Its nodes get the names in `hosts`, where only case or the domain differs.
KitMatrix parse_kit_matrix(const std::string& text, const std::string& file, const Strings& hosts);

struct KitLimits {
    double peer_percent = 93;
    double latency_peer_factor = 2.1;
    std::optional<double> floor_gbps;  // of one direction
};

struct KitPair {
    std::optional<double> gbps, latency_us;
    bool ok = true;
};

struct KitFinding : Finding {
    std::string host = {};
};

struct KitVerdict {
    std::map<HostPair, KitPair> pairs;
    std::vector<KitFinding> findings;
};

// A host that is bad with all its partners is named once, instead of each of its pairs.
KitVerdict judge_kit(const KitMatrix& bandwidth, const KitMatrix& latency, const Strings& hosts,
                     const KitLimits& limits);

}  // namespace ibkit::performance
