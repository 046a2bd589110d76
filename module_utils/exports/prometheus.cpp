#include <cstdio>

#include "exports/formats.h"
#include "fabric/physical/readings.h"
#include "fabric/untrusted_text.h"
#include "report/wording.h"

namespace ibkit::exports {
namespace {

// Of each kind. Every counter of every port would be 1.5 million series at 60,000 links.
constexpr size_t kMostSeries = 1000;

std::string label(std::string_view name, std::string_view value) {
    std::string text = cat(",", name, "=\"");
    for (const char letter : report::one_safe_line(value)) {
        if (letter == '\\' || letter == '"') text += '\\';
        text += letter;
    }
    return text + '"';
}

// The samples of one metric stand together, and each series is there once.
class Metrics {
  public:
    explicit Metrics(const std::string& common_labels) : common_(common_labels.substr(1)) {}

    void add(const std::string& name, const std::string& help, const std::string& labels, double value) {
        Family& family = families_[name];
        family.help = help;
        family.samples.emplace(labels, value);
    }

    std::string text() const {
        std::string text;
        for (const auto& [name, family] : families_) {
            text += cat("# HELP ibkit_", name, " ", family.help, "\n# TYPE ibkit_", name,
                        name.ends_with("_total") ? " counter\n" : " gauge\n");
            for (const auto& [labels, value] : family.samples) {
                std::array<char, 32> number{};
                std::snprintf(number.data(), number.size(), "%.15g", value);
                text += cat("ibkit_", name, "{", common_, labels, "} ", number.data(), "\n");
            }
        }
        return text;
    }

  private:
    struct Family {
        std::string help;
        std::map<std::string, double> samples;  // by their labels
    };
    std::string common_;
    std::map<std::string, Family> families_;
};

double as_value(size_t count) { return static_cast<double>(count); }
double as_value(std::chrono::sys_seconds time) { return static_cast<double>(time.time_since_epoch().count()); }
double as_value(const std::string& verdict) { return verdict == "pass" ? 0 : verdict == "warn" ? 1 : 2; }

void add_findings(Metrics& metrics, const report::Report& report) {
    for (const Severity severity : {Severity::error, Severity::warning}) {
        metrics.add("findings", "Open findings.", label("severity", name_of(severity)),
                    as_value(report.count(severity)));
    }
    metrics.add("acknowledged_findings", "Findings that are acknowledged, or of devices in maintenance.", "",
                as_value(report.acknowledged.size()));
    std::map<std::string, size_t> counts;
    size_t listed = 0;
    for (const report::Fault& fault : report.findings) {
        const std::string kind = label("check", fault.check) + label("severity", name_of(fault.severity));
        if (++counts[kind] > 1 && listed >= kMostSeries) continue;
        ++listed;
        const auto& ends = fault.location.ends;
        const FabricEnd end =
            ends.empty() ? FabricEnd{fault.location.device, fault.location.port} : std::ranges::min(ends);
        metrics.add(
            "finding_info", "Where an open finding is. Of the worst 1000, and one of each check.",
            cat(kind, label("fabric", fault.fabric > 0 ? cat(fault.fabric) : ""), label("host", fault.location.host),
                label("node", end.node), label("port", end.port > 0 ? cat(end.port) : "")),
            1);
    }
    for (const auto& [kind, count] : counts)
        metrics.add("check_findings", "Open findings of each check that has any.", kind, as_value(count));
}

void add_verdict(Metrics& metrics, const Cluster& cluster, const report::Report& report) {
    // As the command's exit status: what an unfinished scan has seen may be enough to fail, but never to pass.
    const bool has_verdict = cluster.scan != Scan::incomplete || std::ranges::any_of(report.findings, [](auto& fault) {
                                 return fault.severity == Severity::error && fault.check != "scan_unfinished";
                             });
    metrics.add("verdict", "0 is pass, 1 warn, 2 fail, and 3 could not check.", "",
                has_verdict ? as_value(report.verdict()) : 3);
    if (cluster.checked_at)
        metrics.add("verdict_timestamp_seconds", "When the check was made.", "", as_value(*cluster.checked_at));
    if (cluster.scan != Scan::not_asked_for) {
        metrics.add("scan_success", "1 if all fabrics were scanned to the end.", "",
                    cluster.scan == Scan::whole ? 1 : 0);
    }
    if (!has_verdict) return;
    for (const Area area : kAreas) {
        if (const std::string verdict = report.verdict_on(area); verdict != "skipped") {
            metrics.add("area_verdict", "Of each area that was checked: 0 is pass, 1 warn, and 2 fail.",
                        label("area", name_of(area)), as_value(verdict));
        }
    }
    add_findings(metrics, report);
}

class FabricMetrics {
  public:
    FabricMetrics(Metrics& metrics, const Fabric& fabric)
        : metrics_(metrics),
          fabric_(fabric),
          topology_(fabric.found.topology),
          own_(label("fabric", cat(fabric.number))) {}

    void add_all() {
        if (topology_.scanned_at)
            metrics_.add("scan_timestamp_seconds", "When the fabric was scanned.", own_,
                         as_value(*topology_.scanned_at));
        add_links();
        for (size_t counter = 0; counter < fabric::kCounterCount; ++counter) add_counter(counter);
        if (!topology_.physical) return;
        add_error_rate("raw", "before error correction", &fabric::CableEnd::raw_ber);
        add_error_rate("effective", "after error correction", &fabric::CableEnd::effective_ber);
        add_error_rate("symbol", "after retransmission", &fabric::CableEnd::symbol_ber);
    }

  private:
    using Readings = std::vector<std::pair<double, fabric::PortRef>>;

    std::string guid_of(uint32_t node) const {
        const auto guids = fabric::guids_of(topology_.nodes[node]);
        return guids.empty() ? "" : guids.front().text();
    }
    // Not the findings' label, which changes when another node takes the same name.
    std::string shown_name(uint32_t node) const {
        const std::string name = fabric_.name_of_node(node);
        return name.empty() ? guid_of(node) : fabric::printable(name);
    }
    std::string labels_of(fabric::PortRef end) const {
        return cat(own_, label("guid", guid_of(end.node)), label("node", shown_name(end.node)),
                   label("port", cat(end.port)));
    }

    void add_links() {
        size_t links = 0;
        for (auto [one, other] : topology_.cables()) {
            if (fabric::is_internal(topology_, {one, other})) continue;
            ++links;
            const auto rank = [&](fabric::PortRef end) {
                return std::tuple(!topology_.node(end).is_switch(), shown_name(end.node), guid_of(end.node), end.port);
            };
            if (rank(other) < rank(one)) std::swap(one, other);
            const fabric::Rate rate = fabric::Rate::of(topology_.port(one));
            if (!rate.lanes || !rate.speed) continue;
            metrics_.add(
                "link_rate_bytes_per_second", "The rate that a link is sold as. Its switch is the node.",
                cat(labels_of(one), label("peer", shown_name(other.node)), label("peer_port", cat(other.port))),
                *rate.lanes * fabric::lane_gbps(*rate.speed) * 1e9 / 8);
        }
        // Half a fabric must not look like a smaller one.
        if (!topology_.unfinished.empty()) return;
        const auto count = [&](auto is_one) {
            return static_cast<double>(std::ranges::count_if(topology_.nodes, is_one));
        };
        metrics_.add("links", "Links, without those to aggregation nodes.", own_, as_value(links));
        metrics_.add("switches", "Switches.", own_, count(&fabric::Node::is_switch));
        metrics_.add("adapters", "Adapters, without aggregation nodes.", own_, count(fabric::is_host));
    }

    void add_counter(size_t counter) {
        Readings readings;
        for_each_port(topology_, [&](fabric::PortRef end, const fabric::Port& port) {
            if (port.counters) readings.emplace_back(static_cast<double>(port.counters->values.at(counter)), end);
        });
        const std::string name = name_of(static_cast<fabric::Counter>(counter));
        add_highest(cat("port_", lower(name).substr(name.starts_with("port_") ? 5 : 0), "_total"),
                    cat("The counter ", name), std::move(readings));
    }

    void add_error_rate(const char* kind, const char* when, std::optional<double> fabric::CableEnd::*member) {
        Readings readings;
        for (const fabric::CableEnd& end : topology_.physical->ends) {
            if (const auto& rate = end.*member) readings.emplace_back(*rate, end.port);
        }
        add_highest(cat("port_", kind, "_bit_error_ratio"), cat("Bit errors ", when), std::move(readings));
    }

    // A port without a series is at 0, below the highest, or was not read. The two counts tell which.
    void add_highest(const std::string& name, const std::string& what, Readings readings) {
        if (readings.empty()) return;
        const std::string labels = own_ + label("metric", "ibkit_" + name);
        metrics_.add("ports_read", "Ports of which that metric was read.", labels, as_value(readings.size()));
        std::erase_if(readings, [](const auto& reading) { return !(reading.first > 0); });
        metrics_.add("ports_above_zero", "Ports at which that metric is above 0.", labels, as_value(readings.size()));
        std::ranges::sort(readings, [&](const auto& a, const auto& b) {
            return std::tuple(b.first, topology_.node(a.second).guid, a.second.port) <
                   std::tuple(a.first, topology_.node(b.second).guid, b.second.port);
        });
        readings.resize(std::min(readings.size(), kMostSeries));
        const std::string help = what + ", of the 1000 ports of each fabric at which it is highest and above 0.";
        for (const auto& [value, end] : readings) metrics_.add(name, help, labels_of(end), value);
    }

    Metrics& metrics_;
    const Fabric& fabric_;
    const fabric::Topology& topology_;
    const std::string own_;
};

}  // namespace

Export render_metrics(const Cluster& cluster, const NodeNames& nodes, const report::Report& report) {
    Metrics metrics(label("cluster", name_of_cluster(cluster, nodes)) + label("flow", cluster.flow));
    add_verdict(metrics, cluster, report);
    for (const Fabric& fabric : cluster.fabrics) FabricMetrics(metrics, fabric).add_all();
    return {metrics.text()};
}

}  // namespace ibkit::exports
