#include "report/plan_table.h"

#include "report/drift.h"
#include "report/wording.h"

namespace ibkit::report {
namespace {
constexpr size_t kMostPlanLines = 60;
constexpr size_t kMostUngrouped = 8;  // of one kind, in a plan that is too long
constexpr const char* kRebootTakes = "drain, reboot";

using Alike = std::vector<const DeviceVersion*>;

std::string target_in_words(const VersionRow& row) {
    if (row.status == VersionStatus::uncovered) return "no image";
    return cat(row.target.value_or("unknown"),
               row.status == VersionStatus::planned || !row.target ? "" : cat(" (", name_of(row.status), ")"));
}

Strings plan_line(const Alike& rows) {
    const DeviceVersion& first = *rows.front();
    Strings names;
    Strings cuts;
    size_t count = 0;
    for (const DeviceVersion* row : rows) {
        count += row->count;
        names.push_back(row->host.empty() ? row->name : row->host);
        cuts.insert(cuts.end(), row->cuts.begin(), row->cuts.end());
    }
    const std::string takes = takes_in_words(first);
    return {rows.size() == 1 ? first.device()
                             : cat(count, " x: ", fold_names(names, first.kind == VersionKind::cable ? 1 : 4)),
            cat(kind_in_words(first.kind), first.model.empty() ? "" : " ", first.model),
            first.current.value_or(first.host.empty() || first.kind == VersionKind::adapter ? "unknown" : "none"),
            target_in_words(first),
            takes.empty() ? "-" : takes,
            cuts.empty() ? "-" : fold_names(cuts)};
}

std::vector<Alike> group_alike(const std::vector<DeviceVersion>& rows) {
    std::vector<Alike> groups;
    std::map<Strings, size_t> places;
    std::map<VersionKind, size_t> of_kind;
    for (const DeviceVersion& row : rows) ++of_kind[row.kind];
    for (const DeviceVersion& row : rows) {
        const Strings key{name_of(row.kind), row.model, row.current.value_or(""), target_in_words(row),
                          takes_in_words(row)};
        const bool few = rows.size() <= kMostPlanLines || of_kind[row.kind] <= kMostUngrouped;
        const size_t place = few ? groups.size() : places.emplace(key, groups.size()).first->second;
        if (place == groups.size()) groups.emplace_back();
        groups[place].push_back(&row);
    }
    return groups;
}

}  // namespace

std::vector<DeviceVersion> open_versions(const Report& report) {
    using enum VersionKind;
    constexpr std::array kOrder{driver, mft, hpcx, ufm_telemetry, adapter, managed_switch, unmanaged_switch, cable};
    std::vector<DeviceVersion> rows;
    std::ranges::remove_copy_if(report.versions, std::back_inserter(rows), &DeviceVersion::is_settled);
    std::ranges::stable_sort(rows, {}, [&](const DeviceVersion& row) {
        return std::pair(row.status == VersionStatus::uncovered, std::ranges::find(kOrder, row.kind));
    });
    return rows;
}

Strings other_reboots(const Report& report) {
    std::set<std::string> hosts = hosts_to_reboot(report);
    for (const DeviceVersion& row : report.versions) {
        if (!row.is_settled() && row.needs == Needs::reboot) hosts.erase(row.host);
    }
    return {hosts.begin(), hosts.end()};
}

std::string takes_in_words(const DeviceVersion& row) {
    if (row.is_settled() || row.status == VersionStatus::uncovered) return "";
    const bool is_written = row.status == VersionStatus::pending;
    const bool needs_more = row.needs != Needs::nothing;
    if (row.host.empty() && row.kind != VersionKind::adapter)
        return needs_more ? cat("drain, link loss (", name_of(row.needs), ")") : "";
    Strings steps;
    if (row.kind == VersionKind::driver && !is_written) steps.emplace_back("packages");
    // A card that cannot be read needs nothing, since it is left alone.
    if (row.kind == VersionKind::adapter && !is_written && needs_more) steps.emplace_back("burn");
    if (needs_more) steps.push_back(name_of(row.needs));
    return steps.empty() ? "" : "drain, " + join(steps);
}

Strings render_plan(const Report& report) {
    const auto rows = open_versions(report);
    const auto groups = group_alike(rows);
    Table table{{"Device", "Kind", "Now", "Target", "Takes", "Hosts that lose their link"}};
    for (size_t index = 0; index < std::min(groups.size(), kMostPlanLines); ++index)
        table.push_back(plan_line(groups[index]));
    if (const Strings hosts = other_reboots(report); !hosts.empty()) {
        table.push_back({hosts.size() == 1 ? hosts[0] : cat(hosts.size(), " x: ", fold_names(hosts, 4)), "Host", "-",
                         "-", kRebootTakes, fold_names(hosts)});
    }
    Strings text = table.size() > 1 ? align_columns(table) : Strings();
    if (groups.size() > kMostPlanLines)
        text.push_back(cat("... and ", counted(groups.size() - kMostPlanLines, "more group")));
    size_t settled = 0;
    for (const DeviceVersion& row : report.versions) settled += row.target && row.is_settled() ? row.count : 0;
    if (settled > 0) text.push_back(cat("At their target already: ", settled));
    return text;
}

std::string render_plan_csv(const Report& report) {
    Table table{{"device", "kind", "model", "now", "target", "status", "takes", "hosts that lose their link", "note"}};
    for (const DeviceVersion& row : open_versions(report)) {
        table.push_back({row.device(), name_of(row.kind), row.model, row.current.value_or(""), row.target.value_or(""),
                         name_of(row.status), takes_in_words(row), join(row.cuts, " "), row.message});
    }
    for (const auto& host : other_reboots(report)) {
        const auto reasons = report.reboot_reasons.find(host);
        table.push_back({host, "host", "", "", "", name_of(VersionStatus::planned), kRebootTakes, host,
                         reasons == report.reboot_reasons.end() ? "" : join(reasons->second, "; ")});
    }
    return render_csv(table);
}

}  // namespace ibkit::report
