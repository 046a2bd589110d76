#pragma once

#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "report/fault.h"
#include "report/scan_details.h"
#include "results/record.h"

// What a report says, whatever the format that it is then written in.
namespace ibkit::report {

enum class Flow { bringup, health, return_to_service };
constexpr auto names_of(Flow /*type*/) { return std::array{"bringup", "health", "return_to_service"}; }

// The records of one host, or of the fabric, by stage.
using Stages = std::map<std::string, const Record*>;

struct PortResult : MeasuredPort {
    std::optional<double> floor_gbps = {};
};

struct DeviceVersion : VersionRow {
    std::string host = {};  // empty for a device of the fabric
    bool odd = false;       // most of its kind and model run another version
    bool is_from_snapshot = false;

    std::string device() const { return cat(host, host.empty() || name.empty() ? "" : " ", name); }
    bool is_settled() const { return status == VersionStatus::current || status == VersionStatus::updated; }
};

struct HostChange : Change {
    std::string host;  // empty for the fabric
};

struct Skipped {
    std::string text;
    bool in_summary = true;  // not so what nobody asked for
};

struct ScanSummary : FabricSize {
    size_t findings = 0;
    std::string master;  // empty if there is none
    int fabric = 1;
    HostPort from = {};  // empty in the record of a single fabric
    Strings checked = {};
};

struct MapNode {
    std::string name;
    int tier = 0;  // 0 for an adapter, 1 for a leaf switch
    int pod = 0;   // from 1 for the leaves and spines that hang together without the tiers above
    int fabric = 1;
    std::string rack = {}, unit = {};
};

struct MapLink {
    size_t node;  // of the higher tier
    int port;
    size_t peer;
    int peer_port;
    std::string rate;
};

// The plan's and the panels' words for a link of the map.
struct LinkLabels {
    size_t link;
    std::string cable_id, label, peer_label;
};

// The hosts on which a check ran.
struct CheckedHosts {
    std::set<std::string> in_full, in_part;
};

struct Report {
    Flow flow = Flow::bringup;
    std::string run, cluster;
    Strings hosts, maintenance;
    bool partial = false;
    std::set<std::string> checked_hosts;
    std::set<Area> checked;
    std::map<std::string, CheckedHosts> host_checks;      // by check
    std::map<std::string, std::set<std::string>> stages;  // the hosts that got through each; "" for the fabric
    std::vector<Fault> findings;                          // the worst first
    std::vector<AcknowledgedFault> acknowledged;
    std::map<int, size_t> unlisted_acknowledged;  // by fabric: how many its record had no room for
    std::vector<ScanSummary> scans;
    std::map<int, ScanDetails> details;  // by fabric
    Strings read_as;                     // how the scans read the plan and their other files
    std::map<std::string, std::string>
        planned_names;  // of the nodes that only the plan names, by their label without it
    std::vector<MapNode> nodes, missing_nodes;
    std::vector<MapLink> links;
    std::vector<LinkLabels> link_labels;
    std::vector<PlugModel> plug_models;
    std::vector<PlugReading> plug_readings;
    std::map<std::pair<int, FabricEnd>, PlugLabel> plugs;  // those that the scans read, by fabric and port
    std::vector<MeasuredPair> pairs, clusterkit_pairs;
    std::vector<PortResult> ports;
    std::map<std::string, double> limits;
    std::optional<SoakFigures> soak;
    std::vector<DeviceVersion> versions;
    std::vector<HostChange> changes;
    std::map<std::string, Strings> reboot_reasons;  // by host
    std::vector<Skipped> skipped;
    Strings skipped_stages;
    Strings left_drained;
    std::map<std::string, Strings> returns;  // of a return to service: the hosts, by their outcome in words
    bool nothing_would_change = false;       // only check mode can tell

    // What starts the message of a scan's finding. Switches of two fabrics may have one name.
    std::string label_of(int fabric) const {
        return scans.size() > 1 && fabric > 0 ? cat("Fabric ", fabric, ": ") : "";
    }
    Fault of_scan(Fault fault, int fabric) const {
        fault.message.insert(0, label_of(fabric));
        fault.area = Area::fabric;
        fault.fabric = fabric;
        return fault;
    }

    void add_of_scan(const Fault& fault, int fabric) { findings.push_back(of_scan(fault, fabric)); }
    void add_acknowledged(const Fault& fault, const std::string& reason, int fabric) {
        acknowledged.push_back({of_scan(fault, fabric), reason});
    }

    size_t count(Severity severity) const { return std::ranges::count(findings, severity, &Fault::severity); }
    std::string verdict() const { return count(Severity::error) > 0 ? "fail" : findings.empty() ? "pass" : "warn"; }

    // As the verdict, or "skipped".
    std::string verdict_on(Area area) const {
        const auto worst = std::ranges::find(findings, area, &Fault::area);
        const bool found = worst != findings.end();
        // A card whose burn failed is on record as its host's failure.
        const auto any_is = [&](VersionStatus status) {
            return area == Area::firmware && std::ranges::count(versions, status, &DeviceVersion::status) > 0;
        };
        if ((found && worst->severity == Severity::error) || any_is(VersionStatus::failed)) return "fail";
        if (found || any_is(VersionStatus::waiting) || any_is(VersionStatus::pending) || any_is(VersionStatus::planned))
            return "warn";
        return checked.contains(area) ? "pass" : "skipped";
    }

    void forget_map_and_readings() {
        const auto release = [](auto&... lists) { (std::exchange(lists, {}), ...); };
        release(nodes, missing_nodes, links, link_labels, plug_readings, plugs, pairs, clusterkit_pairs, ports);
        for (auto& [fabric, scan] : details) release(scan.inventory, scan.history);
    }

    void sort_findings() {
        std::ranges::stable_sort(
            findings, {}, [](const Fault& one) { return std::tuple(one.severity, !one.took_a_host_out(), one.area); });
    }
};

}  // namespace ibkit::report
