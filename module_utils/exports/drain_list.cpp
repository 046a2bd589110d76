#include <cstring>

#include "exports/formats.h"
#include "report/wording.h"
#include "system/time_text.h"

namespace ibkit::exports {
namespace {

// A scan or a slow cable tells the host by its ends. Any other finding has to name it.
bool is_evidence(const report::Fault& fault) {
    const Check check = check_named(fault.check);
    return fault.severity == Severity::error && check.is(Check::blames_host) &&
           (check.is(Check::of_scan) || check.is(Check::ends_are_cables) || !fault.location.host.empty());
}

// Without its subnet manager or its other part, a fabric leaves sound ports inactive.
bool follows_from_fabric(const report::Fault& fault) {
    return has_item({"link_not_active", "port_state", "no_active_port", "address", "test_failed"}, fault.check);
}

class Blame {
  public:
    Blame(const Cluster& cluster, const NodeNames& nodes) : nodes_(nodes) {
        for (const Fabric& fabric : cluster.fabrics) {
            for (uint32_t node = 0; node < fabric.hosts.size(); ++node) {
                const bool is_found = node < fabric.found.topology.nodes.size();
                const std::string& label = (is_found ? fabric.found : fabric.whole).names.label(node);
                if (fabric::is_host(fabric.whole.topology.nodes[node]))
                    adapters_.emplace(std::pair(fabric.number, label), fabric.hosts[node]);
            }
        }
    }

    std::set<std::string> hosts_of(const report::Fault& fault) const {
        std::set<std::string> hosts;
        const bool is_of_scan = fault.area == Area::fabric;
        for (const FabricEnd& end : is_of_scan || fault.location.host.empty() ? fault.location.ends : report::Place()) {
            const auto adapter = adapters_.find({fault.fabric, end.node});
            if (adapter != adapters_.end()) hosts.insert(adapter->second);
        }
        // A scan goes by an adapter's description, which the adapter's GUID overrules.
        if (hosts.empty()) hosts.insert(nodes_.of(fault.location.host));
        hosts.erase("");
        return hosts;
    }

  private:
    const NodeNames& nodes_;
    std::map<std::pair<int, std::string>, std::string> adapters_;  // by fabric and label: the host
};

using Reasons = std::map<std::string, std::vector<const report::Fault*>>;  // by host, the worst first

// One finding about many hosts, or one check that most hosts fail, has a cause that draining does not mend.
Reasons find_reasons(const Cluster& cluster, const NodeNames& nodes, const report::Report& report, Strings& notes) {
    constexpr size_t kMostOfOneFinding = 4, kFewestOfMost = 3;
    const bool lacks_fabric = std::ranges::any_of(report.findings, [](const report::Fault& fault) {
        return has_item({"no_master", "fabric_gone", "ports_cut_off"}, fault.check);
    });
    const Blame blame(cluster, nodes);
    Reasons reasons;
    std::map<std::string, std::set<std::string>> by_check, spread;
    for (const report::Fault& fault : report.findings) {
        if (!is_evidence(fault) || (lacks_fabric && follows_from_fabric(fault))) continue;
        const std::set<std::string> hosts = blame.hosts_of(fault);
        (hosts.size() > kMostOfOneFinding ? spread : by_check)[fault.check].insert(hosts.begin(), hosts.end());
        if (hosts.size() > kMostOfOneFinding) continue;
        for (const auto& host : hosts) reasons[host].push_back(&fault);
    }
    for (const auto& entry : by_check) {
        if (entry.second.size() < kFewestOfMost || 2 * entry.second.size() <= nodes.all().size()) continue;
        for (const auto& host : entry.second) {
            spread[entry.first].insert(host);
            std::erase_if(reasons[host], [&](const report::Fault* fault) { return fault->check == entry.first; });
        }
    }
    for (const auto& [check, hosts] : spread) {
        notes.push_back(cat("Not listed for draining, since so many share the error ", check, ": ",
                            report::fold_names({hosts.begin(), hosts.end()}), ". Look for a common cause."));
    }
    return reasons;
}

std::string reason_in_words(const std::vector<const report::Fault*>& faults) {
    constexpr size_t kLongestReason = 300;
    std::string text = report::one_safe_line(faults[0]->message);
    if (text.size() > kLongestReason) {
        size_t end = kLongestReason;
        while ((text[end] & 0xc0) == 0x80) --end;
        text = text.substr(0, end) + "...";
    }
    return cat(faults[0]->check, ": ", text,
               faults.size() > 1 ? cat(" And ", counted(faults.size() - 1, "more error"), ".") : "");
}

std::string time_of_check(const Cluster& cluster) {
    return cluster.checked_at ? utc_text(cluster.checked_at->time_since_epoch().count()) : "unknown";
}

}  // namespace

Export render_drain_list(const Cluster& cluster, const NodeNames& nodes, const report::Report& report) {
    Export made;
    Reasons reasons = find_reasons(cluster, nodes, report, made.notes);
    for (const auto& host : cluster.spared) reasons.erase(nodes.of(host));
    const std::string time = time_of_check(cluster);
    for (const auto& [host, faults] : reasons) {
        if (!faults.empty()) made.text += cat(host, "\t", time, "\t", reason_in_words(faults), "\n");
    }
    return made;
}

}  // namespace ibkit::exports
