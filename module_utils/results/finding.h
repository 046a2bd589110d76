#pragma once

#include <algorithm>

#include "results/enum_names.h"

namespace ibkit {

enum class Severity { error, warning };
constexpr auto names_of(Severity /*type*/) { return std::array{"error", "warning"}; }

enum class VerdictKind { pass, warn, fail };
constexpr auto names_of(VerdictKind /*type*/) { return std::array{"pass", "warn", "fail"}; }

// A host, one of its adapters, or one of their ports. What is not meant is empty or 0.
struct HostPort {
    std::string host = {};
    std::string device = {};
    int port = 0;

    std::string text() const {
        return cat(host, device.empty() ? "" : " ", device, port > 1 ? cat(" port ", port) : "");
    }
    auto operator<=>(const HostPort&) const = default;
};

// A port of the fabric, by its node's label. Port 0 is the whole node.
struct FabricEnd {
    std::string node;
    int port = 0;
    // How a technician finds it. These are no part of its identity.
    std::string label = {}, rack = {}, unit = {}, cable_id = {};
    std::vector<FabricEnd> belongs = {};  // the one port that its plug is to be moved to, if it is in the wrong one

    std::string text() const { return cat(node, port > 0 ? cat(" port ", port) : ""); }
    bool operator==(const FabricEnd& other) const { return node == other.node && port == other.port; }
    std::strong_ordering operator<=>(const FabricEnd& other) const {
        return node != other.node ? node <=> other.node : port <=> other.port;
    }
};

// Where a finding is. In a host's own record, an empty `host` means that host.
struct Location : HostPort {
    std::vector<FabricEnd> ends = {};  // a check of cables lists the two ends of each in turn

    auto operator<=>(const Location&) const = default;
};

// Its check and location identify it. The message is only for people.
struct Finding {
    std::string check;
    Severity severity;
    std::string message;
    Location location = {};
    size_t end_count = 0;    // of all its ends, where a result had room for only some
    Strings addresses = {};  // of IPoIB: those that it finds out of reach

    bool is_cut() const { return end_count > location.ends.size(); }
};
using Findings = std::vector<Finding>;

inline void sort_worst_first(Findings& findings) {
    std::stable_sort(findings.begin(), findings.end(),
                     [](const auto& a, const auto& b) { return a.severity < b.severity; });
}

inline bool has_error(const Findings& findings) {
    return std::ranges::find(findings, Severity::error, &Finding::severity) != findings.end();
}

inline std::string verdict_of(const Findings& findings) {
    return name_of(has_error(findings) ? VerdictKind::fail : findings.empty() ? VerdictKind::pass : VerdictKind::warn);
}

}  // namespace ibkit
