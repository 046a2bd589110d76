#include "report/coverage.h"

#include "report/wording.h"

namespace ibkit::report {
namespace {

struct CheckedThing {
    std::string_view name, words;
    bool is_optional = false;  // of a host: it ran only if the record says so
};

constexpr std::array<CheckedThing, 15> kOfHosts{{
    {"modules", "The kernel modules are loaded"},
    {"driver", "The loaded driver is the installed one"},
    {"port_state", "Each port is Active"},
    {"port_rate", "Each port runs at the wanted rate"},
    {"pcie", "Each card's PCIe link has its full width and speed"},
    {"gpudirect", "If the host has GPUs, the adapters can reach their memory"},
    {"memory_registration", "Memory can be registered with each adapter"},
    {"memory_lock", "The limit on locked memory is high enough"},
    {"address", "Each IPoIB address is on an interface with a link"},
    {"peer", "Another host answers a ping of full size over IPoIB"},
    {"driver_drift", "The driver is the one that the inventory asks for", true},
    {"firmware_drift", "The cards run the firmware that the inventory asks for", true},
    {"ipoib_drift", "The IPoIB settings are those of the inventory", true},
    {"vf_drift", "The VFs are those of the inventory", true},
    {"tuning_drift", "The tuning is that of the inventory", true},
}};

constexpr std::array<CheckedThing, 16> kOfScans{{
    {"plan", "The cables are where the plan has them"},
    {"earlier_scan", "No node or cable that an earlier scan saw is gone"},
    {"managers", "Exactly one subnet manager is master"},
    {"expected_managers", "The subnet managers run on the expected ports"},
    {"guids", "No two nodes share a GUID"},
    {"lids", "No two ports share a LID"},
    {"states", "Each link is Active"},
    {"rates", "No link is narrower or slower than those like it"},
    {"abilities", "The links run at the width and speed that both ends support"},
    {"firmware", "Devices of one model run the same firmware"},
    {"counters", "The error counters are below their limits"},
    {"counter_growth", "The error counters have not grown since the earlier sample"},
    {"history", "No link has flapped again and again"},
    {"rails", "Hosts with several adapters are cabled alike"},
    {"partitions", "The ports' partition keys agree with each other"},
    {"partition_config", "The ports' partition keys are those of the partitions file"},
}};

std::string share_of(size_t part, size_t whole, std::string_view singular) {
    return cat(counted_with_commas(part), " of ", counted_with_commas(whole, singular));
}

void add_count(Strings& lines, size_t count, std::string_view singular, std::string_view rest) {
    if (count > 0) lines.push_back(cat(counted_with_commas(count, singular), rest));
}

size_t hosts_taken_out(const Report& report) {
    std::set<std::string> hosts;
    for (const Fault& fault : report.findings) {
        if (fault.took_a_host_out() && !fault.location.host.empty()) hosts.insert(fault.location.host);
    }
    return hosts.size();
}

void add_scan_details(Strings& lines, const Report& report, const ScanSummary& scan) {
    const int fabric = scan.fabric;
    const auto details = report.details.find(fabric);
    if (details == report.details.end()) return;
    const std::string label = report.label_of(fabric);
    if (const auto& routes = details->second.routes) {
        lines.push_back(
            cat(label, "The routes between ", counted_with_commas(routes->pairs, "pair"), " of ports arrive"));
        if (routes->credit_loops != "not checked") lines.push_back(label + "The routes have no credit loop");
    }
    size_t judged = 0, plugs = 0;
    for (const PlugReading& reading : report.plug_readings) {
        if (report.nodes[reading.node].fabric != fabric) continue;
        judged += reading.judged_ber ? 1 : 0;
        plugs += reading.temperature || reading.lowest_rx_power_dbm ? 1 : 0;
    }
    const auto add = [&](size_t count, size_t all, std::string_view singular, std::string_view words) {
        if (count > 0) lines.push_back(cat(label, words, " (", share_of(count, std::max(count, all), singular), ")"));
    };
    const size_t ends = 2 * std::ranges::count_if(report.links, [&](const MapLink& link) {
                            return report.nodes[link.node].fabric == fabric;
                        });
    add(judged, ends, "cable end", "The bit error rates are below their limits");
    add(plugs, ends, "cable end", "The temperature and optical power of plugs with sensors are within their limits");
    add(details->second.switch_health.size(), scan.switches, "switch",
        "The fans, power supplies and temperature of unmanaged switches are in order");
}

AreaCoverage coverage_of_fabric(const Report& report) {
    AreaCoverage out;
    FabricSize all;
    for (const ScanSummary& scan : report.scans) {
        all = {all.switches + scan.switches, all.adapters + scan.adapters, all.links + scan.links};
        for (const CheckedThing& thing : kOfScans) {
            if (has_item(scan.checked, thing.name))
                out.checked.push_back(cat(report.label_of(scan.fabric), thing.words));
        }
        add_scan_details(out.checked, report, scan);
        if (!has_item(scan.checked, "plan"))
            out.left_out.push_back(
                cat("the cabling", report.scans.size() > 1 ? cat(" of fabric ", scan.fabric) : "", " against a plan"));
    }
    if (report.scans.empty()) return out;
    out.counts = {cat(report.scans.size() > 1 ? cat(report.scans.size(), " fabrics with ") : "",
                      counted_with_commas(all.switches, "switch"), " and ", counted_with_commas(all.links, "link"))};
    // The map leaves those out.
    if (report.details.size() == report.scans.size() && all.links > report.links.size())
        add_count(out.counts, all.links - report.links.size(), "link", " of these inside switches, for SHARP");
    const size_t switches =
        std::ranges::count_if(report.missing_nodes, [](const MapNode& node) { return node.tier > 0; });
    add_count(out.left_out, switches, "missing switch", "");
    add_count(out.left_out, report.missing_nodes.size() - switches, "adapter", " behind a missing switch");
    out.in_part = std::ranges::any_of(report.findings, [](const Fault& fault) {
        return has_item({"scan_unfinished", "ports_unreached", "fabric_not_scanned"}, fault.check);
    });
    if (out.in_part) out.left_out.emplace_back("parts that no scan reached");
    return out;
}

AreaCoverage coverage_of_hosts(const Report& report) {
    AreaCoverage out;
    if (report.hosts.empty()) return out;
    const size_t checked = report.checked_hosts.size();
    out.counts = {share_of(checked, report.hosts.size(), "host") + " checked"};
    out.in_part = checked > 0 && checked < report.hosts.size();
    add_count(out.left_out, hosts_taken_out(report), "unreachable or failed host", "");
    Strings skipped;
    for (const CheckedThing& thing : kOfHosts) {
        const auto hosts = report.host_checks.find(std::string(thing.name));
        const size_t in_full = hosts == report.host_checks.end() ? 0 : hosts->second.in_full.size();
        const size_t in_part = hosts == report.host_checks.end() ? 0 : hosts->second.in_part.size();
        if (in_full > 0)
            out.checked.push_back(cat(thing.words, " (", share_of(in_full, report.hosts.size(), "host"), ")"));
        if (!thing.is_optional && in_full + in_part < checked) skipped.emplace_back(check_named(thing.name).title);
    }
    if (!skipped.empty()) out.left_out.push_back("the checks " + join(skipped));
    out.in_part |= !skipped.empty();
    return out;
}

AreaCoverage coverage_of_performance(const Report& report) {
    AreaCoverage out;
    if (report.pairs.empty()) return out;
    std::set<std::string> hosts;
    size_t measured = 0, timed = 0;
    for (const PortResult& port : report.ports) {
        if (port.gbps) hosts.insert(port.port.host);
        measured += port.gbps ? 1 : 0;
        timed += port.latency_us ? 1 : 0;
    }
    const size_t lacking =
        std::ranges::count_if(report.hosts, [&](const std::string& host) { return !hosts.contains(host); });
    out.counts = {cat(share_of(measured, report.ports.size(), "port"), " measured, in ",
                      counted_with_commas(report.pairs.size(), "pair"))};
    add_count(out.left_out, lacking, "host", "");
    out.in_part = lacking > 0 || measured < report.ports.size();
    const auto add = [&](size_t count, std::string_view words) {
        if (count > 0) out.checked.push_back(cat(words, " (", share_of(count, report.ports.size(), "port"), ")"));
    };
    add(measured, "The RDMA bandwidth reaches its floor, and is near that of the ports like it");
    add(timed, "The latency is below its limits");
    if (report.soak) out.checked.emplace_back("The links stay up and free of errors under the soak's load");
    return out;
}

AreaCoverage coverage_of_clusterkit(const Report& report) {
    if (report.clusterkit_pairs.empty()) return {};
    const std::string pairs = counted_with_commas(report.clusterkit_pairs.size(), "pair");
    return {
        {pairs + " measured"}, {}, {cat("ClusterKit's bandwidth and latency are within their limits (", pairs, ")")}};
}

AreaCoverage coverage_of_updates(const Report& report) {
    constexpr std::array kNouns{
        "kernel", "driver", "MFT installation", "HPC-X installation", "UFM Telemetry installation", "adapter",
        "switch", "cable",  "managed switch"};
    static_assert(kNouns.size() == names_of(VersionKind{}).size());
    struct Tally {
        size_t aimed = 0, settled = 0, without_target = 0;
    };
    std::map<VersionKind, Tally> tallies;
    std::set<std::string> read;
    for (const DeviceVersion& row : report.versions) {
        read.insert(row.host);
        if (row.kind == VersionKind::kernel) continue;  // it never has a target
        Tally& tally = tallies[row.kind];
        (row.target ? tally.aimed : tally.without_target) += row.count;
        tally.settled += row.target && row.is_settled() ? row.count : 0;
    }
    AreaCoverage out;
    for (const auto& [kind, tally] : tallies) {
        const char* noun = kNouns.at(static_cast<size_t>(kind));
        add_count(out.left_out, tally.without_target, noun, " without a target version");
        if (tally.aimed == 0) continue;
        out.counts.push_back(share_of(tally.settled, tally.aimed, noun) + " at the target version");
        out.checked.push_back(
            cat("The version is the one that was asked for (", counted_with_commas(tally.aimed, noun), ")"));
    }
    const size_t unread =
        std::ranges::count_if(report.hosts, [&](const std::string& host) { return !read.contains(host); });
    add_count(out.left_out, unread, "unread host", "");
    out.in_part = unread > 0 && !out.counts.empty();
    return out;
}

}  // namespace

AreaCoverage coverage_of(const Report& report, Area area) {
    constexpr std::array kByArea{coverage_of_fabric, coverage_of_hosts, coverage_of_performance, coverage_of_clusterkit,
                                 coverage_of_updates};
    static_assert(kByArea.size() == kAreas.size());
    AreaCoverage out = kByArea.at(static_cast<size_t>(area))(report);
    // A scan sees the cables of those hosts too.
    if (area != Area::fabric && !out.counts.empty())
        add_count(out.left_out, report.maintenance.size(), "host", " in maintenance");
    return out;
}

void note_host_checks(Report& report, const Record& record) {
    const RecordData& data = record.data;
    for (const CheckedThing& thing : kOfHosts) {
        if (thing.is_optional && !has_item(data.checked, thing.name)) continue;
        const auto item = std::ranges::find(data.not_checked, thing.name, &NotChecked::check);
        if (item != data.not_checked.end() && item->cause == SkipCause::skip_checks) continue;
        CheckedHosts& hosts = report.host_checks[std::string(thing.name)];
        (item == data.not_checked.end() ? hosts.in_full : hosts.in_part).insert(record.host);
    }
}

bool is_host_check(std::string_view check) { return std::ranges::count(kOfHosts, check, &CheckedThing::name) > 0; }

}  // namespace ibkit::report
