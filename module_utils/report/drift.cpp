#include "report/drift.h"

#include "report/wording.h"

namespace ibkit::report {

std::set<std::string> hosts_to_reboot(const Report& report) {
    std::set<std::string> hosts;
    for (const auto& entry : report.reboot_reasons) hosts.insert(entry.first);
    for (const HostChange& change : report.changes) {
        if (change.kind == ChangeKind::reboot && !change.host.empty()) hosts.insert(change.host);
    }
    return hosts;
}

std::optional<Fault> find_drift(const Report& report) {
    std::set<std::string> hosts = hosts_to_reboot(report);
    const size_t reboots = hosts.size();
    size_t outdated = 0;
    size_t unknown = 0;
    for (const HostChange& change : report.changes) hosts.insert(change.host);
    for (const DeviceVersion& row : report.versions) {
        if (row.is_settled() || row.status == VersionStatus::uncovered) continue;
        (row.status == VersionStatus::unknown ? unknown : outdated) += row.count;
        hosts.insert(row.host);
    }
    if (hosts.empty()) return std::nullopt;

    const bool on_fabric = hosts.erase("") > 0;
    Strings where;
    if (!hosts.empty())
        where.push_back(cat(counted(hosts.size(), "host"), " (", fold_names({hosts.begin(), hosts.end()}), ")"));
    if (on_fabric) where.emplace_back("the fabric's devices");
    Strings what;
    if (!report.changes.empty()) what.push_back(counted(report.changes.size(), "change"));
    if (outdated > 0) what.push_back(counted(outdated, "version") + " to update");
    if (reboots > 0) what.push_back(counted(reboots, "reboot"));
    const bool is_certain = !what.empty();
    if (unknown > 0) what.push_back(counted(unknown, "version") + " that check mode cannot tell");
    return Fault{
        {"would_change", Severity::warning,
         cat("A real run ", is_certain ? "would" : "may", " change ", join(where, " and "), ": ", join(what), ".")}};
}

}  // namespace ibkit::report
