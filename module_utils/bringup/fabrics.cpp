#include "bringup/fabrics.h"

#include "bringup/scope.h"

namespace ibkit::bringup {
namespace {

constexpr const char* kFabricsStage = "fabrics";

Strings ports_in_snapshot(Job& job, bool on_controller, const std::string& folder) {
    const Call read{
        "ib_fabric", {{"source", folder + "/fabric.json"}, {"one_of_several", true}, {"fail_on", "never"}}, true};
    return (on_controller ? job.caller.on_controller(read) : job.caller.on_host(job.state.manager, read))
        .texts("reached_ports");
}

}  // namespace

void inherit_snapshots(Job& job) {
    std::vector<Fabric> inherited;
    for (int number = 1; number <= kMostFabrics; ++number) {
        const std::string copies = controllers_folder(job, number);
        Strings ports = ports_in_snapshot(job, true, copies);
        if (ports.empty()) continue;
        const Json files{{"files", {{"snapshot", copies + "/fabric.json"}}},
                         {"dest", kept_folder(number, job.settings.is_partial)}};
        if (job.settings.check_mode || job.on_manager({"upload", files}).failed()) return;
        inherited.push_back({number, std::move(ports)});
        const auto known = std::ranges::find(job.state.fabrics, number, &Fabric::number);
        if (known != job.state.fabrics.end()) inherited.back().burner = known->burner;
    }
    if (!inherited.empty()) job.state.fabrics = std::move(inherited);
}

void recall_fabrics(Job& job, std::vector<Record>& kept) {
    const auto record = std::ranges::find(kept, kFabricsStage, &Record::stage);
    if (record == kept.end()) return;
    job.state.fabrics.clear();
    for (const FabricScan& known : record->scans)
        job.state.fabrics.push_back({known.fabric, known.data.port_guids, known.from.host});
    job.state.managers_ports = record->data.port_guids;
    job.state.has_unreached = record->data.partial;
    kept.erase(record);
}

void recall_fabrics_of_whole_runs(Job& job) {
    std::vector<Record> kept = read_record_list(
        job.caller.on_host(job.state.manager, {"ib_record", {{"scope", "run"}, {"fabric_only", true}}})["records"]);
    recall_fabrics(job, kept);
}

void keep_fabrics_for_all_runs(Job& job) {
    auto record = fabrics_record(job);
    if (!record || job.settings.check_mode) return;
    record->run.clear();  // so that the last whole run's records stay
    record->data.partial |= job.settings.is_partial;
    const ModuleResult stored = job.on_manager(
        {"ib_record", {{"scope", "run"}, {"records", as_json(std::vector<Record>{*record})}, {"read", false}}});
    if (stored.failed()) job.warn("The manager host has not noted who updates which fabric. " + stored.message());
}

void recall_fabrics_from_snapshots(Job& job) {
    if (std::exchange(job.state.has_recalled, true)) return;
    if (!job.state.absent_manager.empty() || (job.settings.is_nightly() && !manager_in_maintenance(job).empty()))
        inherit_snapshots(job);
    // With one port, the manager host's last scan can be of no other fabric than that port's.
    if (!job.state.fabrics.empty() || job.cluster.host(job.state.manager).infiniband_guids().size() < 2) return;
    if (Strings ports = ports_in_snapshot(job, false, kept_folder(1, job.settings.is_partial)); !ports.empty())
        job.state.fabrics.push_back({1, std::move(ports)});
}

std::optional<Record> fabrics_record(const Job& job) {
    if (job.state.fabrics.empty()) return std::nullopt;
    Record record{job.state.run, kFabricsStage, ""};
    record.data = {.port_guids = job.state.managers_ports, .partial = job.state.has_unreached};
    for (const Fabric& fabric : job.state.fabrics)
        record.scans.push_back({fabric.number, {fabric.burner}, {.port_guids = fabric.ports}});
    return record;
}

bool is_known_as_one_fabric(Job& job) {
    recall_fabrics_of_whole_runs(job);
    const bool is_one = count_fabrics(job) == 1 && !job.state.has_unreached;
    job.state.fabrics.clear();  // the manager host may yet change
    return is_one;
}

Fabric& fabric_numbered(Job& job, int number) {
    auto& all = job.state.fabrics;
    const auto place = std::ranges::find_if(all, [&](const Fabric& fabric) { return fabric.number >= number; });
    return place != all.end() && place->number == number ? *place : *all.insert(place, Fabric{number});
}

Fabric* fabric_with_port(Job& job, const std::string& guid) {
    const auto found =
        std::ranges::find_if(job.state.fabrics, [&](const Fabric& fabric) { return has_item(fabric.ports, guid); });
    return found == job.state.fabrics.end() ? nullptr : &*found;
}

size_t count_fabrics(const Job& job) {
    return std::ranges::count_if(job.state.fabrics, [](const Fabric& fabric) { return !fabric.ports.empty(); });
}

std::vector<ScanPort> linked_ports(Job& job) {
    Strings names{job.state.manager};
    names.insert(names.end(), job.settings.subnet_managers.begin(), job.settings.subnet_managers.end());
    for (auto& name : job.cluster.names(Standing::in_run)) names.push_back(std::move(name));

    std::vector<ScanPort> ports;
    std::set<std::string> seen;
    for (const auto& name : names) {
        const bool is_in_run = job.cluster.is(name, Standing::in_run);
        if ((!is_in_run && name != job.state.manager) || !seen.insert(name).second) continue;
        const ClusterHost& host = job.cluster.host(name);
        if (host.is_unreachable || (is_in_run && job.cluster.member(name).is_lost)) continue;
        for (const PortFacts& port : host.ports()) {
            if (!port.has_link() || port.guid.empty()) continue;
            const bool is_opensms = name == job.state.manager && port.guid == job.state.scan_guid;
            ports.insert(is_opensms ? ports.begin() : ports.end(),
                         {name, port.place.device, port.place.port, port.guid});
        }
    }
    for (const Fabric& fabric : job.state.fabrics) {
        std::stable_partition(ports.begin(), ports.end(), [&](const ScanPort& port) {
            return port.host == fabric.burner && has_item(fabric.ports, port.guid);
        });
    }
    return ports;
}

std::string kept_folder(int fabric, bool is_partial) {
    return cat("/var/lib/ibkit/fabric", is_partial ? "/partial" : "", subfolder_of_fabric(fabric));
}

std::string controllers_folder(const Job& job, int fabric, const char* below) {
    return cat(job.settings.report_folder, below, subfolder_of_fabric(fabric));
}

}  // namespace ibkit::bringup
