#pragma once

#include <array>
#include <map>
#include <set>
#include <tuple>

#include "results/finding.h"

// What a report says, whatever the format that it is then written in.
namespace ibkit::report {

enum class Flow { bringup, health };
// In the order of equally severe findings: causes before their effects.
enum class Area { fabric, hosts, performance, clusterkit, firmware };
inline constexpr std::array kAreas{Area::fabric, Area::hosts, Area::performance, Area::clusterkit, Area::firmware};

inline std::string name_of(Area area) {
    return std::array{"fabric", "hosts", "performance", "clusterkit", "firmware"}.at(static_cast<size_t>(area));
}
inline std::string name_of(Flow flow) { return flow == Flow::health ? "health" : "bringup"; }
using ibkit::name_of;

using Place = std::vector<FabricEnd>;  // the two ends of a cable, or one port or node

// A finding, and where it is.
struct Fault : Finding {
    Area area = Area::hosts;
    HostPort at = {};
    std::vector<Place> places = {};
    std::string pattern = {};  // what it has in common with the same fault elsewhere, if one action mends them all
    std::string subject = {};  // what sets it apart from those

    // Then later stages did not see the host.
    bool took_a_host_out() const {
        return area == Area::hosts &&
               (check == "unreachable" || check.starts_with("stage_") || check.starts_with("duplicate_"));
    }
};

struct PairResult {
    HostPort server, client;
    std::optional<double> gbps, floor_gbps, latency_us, latency_p99_us;
    bool ok = true;
    std::string error = {};
    std::optional<double> round = {};
};

struct PortResult {
    HostPort port;
    std::string leaf;
    std::optional<double> gbps, latency_us;
    std::string status;  // good, slow, untested or unknown
    std::optional<double> floor_gbps = {};
};

// One piece of software or firmware. docs/report.md describes the fields.
struct VersionRow {
    std::string host, kind, name, model;
    std::optional<std::string> current, target;
    std::string status;
    std::string needs = {};
    Strings cuts = {};
    std::string message = {};
    size_t count = 1;  // of devices: on a large fabric, alike ones share a row
    bool odd = false;  // most of its kind and model run another version

    std::string device() const { return cat(host, host.empty() || name.empty() ? "" : " ", name); }
};

struct Change {
    std::string host, what;

    std::string text() const { return cat(host, host.empty() ? "" : ": ", what); }
};

struct Plug {
    std::string part_number, serial_number;
};

struct ScanSummary {
    size_t switches = 0, adapters = 0, links = 0, findings = 0;
    std::string master;  // empty if there is none
};

struct MapNode {
    std::string name;
    int tier = 0;  // 0 for an adapter, 1 for a leaf switch
    int pod = 0;   // from 1 for the leaves and spines that hang together without the tiers above
};

struct MapLink {
    size_t node;  // of the higher tier
    int port;
    size_t peer;
    int peer_port;
    std::string rate;
};

struct Report {
    Flow flow = Flow::bringup;
    std::string run;
    Strings hosts;
    std::set<std::string> checked_hosts;
    std::set<Area> checked;
    std::vector<Fault> findings;  // the worst first
    Strings acknowledged;
    std::optional<ScanSummary> scan;
    std::vector<MapNode> nodes;
    std::vector<MapLink> links;
    std::map<FabricEnd, Plug> plugs;  // those that the scan read
    std::vector<PairResult> pairs, clusterkit_pairs;
    std::vector<PortResult> ports;
    std::map<std::string, double> limits;
    std::vector<VersionRow> versions;
    std::vector<Change> changes;
    Strings skipped;

    size_t count(Severity severity) const { return std::ranges::count(findings, severity, &Fault::severity); }
    std::string verdict() const { return count(Severity::error) > 0 ? "fail" : findings.empty() ? "pass" : "warn"; }

    // As the verdict, or "skipped".
    std::string verdict_on(Area area) const {
        const auto worst = std::ranges::find(findings, area, &Fault::area);
        const bool found = worst != findings.end();
        // A card whose burn failed is on record as its host's failure.
        const auto any_is = [&](const char* status) {
            return area == Area::firmware && std::ranges::count(versions, status, &VersionRow::status) > 0;
        };
        if ((found && worst->severity == Severity::error) || any_is("failed")) return "fail";
        if (found || any_is("waiting") || any_is("pending")) return "warn";
        return checked.contains(area) ? "pass" : "skipped";
    }

    void sort_findings() {
        std::ranges::stable_sort(
            findings, {}, [](const Fault& one) { return std::tuple(one.severity, !one.took_a_host_out(), one.area); });
    }
};

}  // namespace ibkit::report
