// From the types to JSON.
#include "ansible/results.h"
#include "results/module_results.h"

namespace ibkit {
namespace {

// A key whose value is empty, 0 or false is left out, which keeps the file of a large run small.
void put(Json& object, const char* key, Json value) {
    if (value.empty() || value == "" || value == 0 || value == false) return;
    object[key] = std::move(value);
}

template <typename Item, typename Write>
Json json_list(const std::vector<Item>& items, const Write& write) {
    Json list = Json::array();
    for (const Item& item : items) list.push_back(write(item));
    return list;
}

template <typename Item>
Json json_list(const std::vector<Item>& items) {
    return json_list(items, [](const Item& item) { return as_json(item); });
}

Json host_port_json(const HostPort& at) {
    Json json = Json::object();
    put(json, "host", at.host);
    put(json, "device", at.device);
    put(json, "port", at.port);
    return json;
}

Json fabric_port_json(const FabricEnd& end) {
    Json json{{"node", end.node}, {"port", end.port > 0 ? Json(end.port) : Json()}};
    put(json, "label", end.label);
    put(json, "rack", end.rack);
    put(json, "unit", end.unit);
    put(json, "cable_id", end.cable_id);
    return json;
}

Json interface_json(const InterfaceRow& row) {
    Json json{{"name", row.name}, {"addresses", row.addresses}};
    if (row.absent) {
        json["state"] = "absent";
    } else {
        json.update({{"mode", row.mode}, {"backend", row.backend}, {"mtu", row.mtu}, {"waiting", row.waiting}});
    }
    put(json, "members", row.members);
    return json;
}

void put_scan(Json& json, const RecordData& data) {
    if (const auto& master = data.master)
        json["master"] = {{"name", master->name}, {"guid", master->guid}, {"priority", master->priority}};
    if (data.managers_known) {
        json.emplace("managers", Json::array());
        json.emplace("master", nullptr);
    }
    if (const auto& size = data.size)
        json["summary"].update({{"switches", size->switches}, {"adapters", size->adapters}, {"links", size->links}});
    put(json, "acknowledged", json_list(data.acknowledged, [](const AcknowledgedFinding& finding) {
            Json item = as_json(finding);
            item["reason"] = finding.reason;
            return item;
        }));
    put(json, "cables", json_list(data.cables, [](const PlugLabel& plug) {
            Json item = as_json(plug.end);
            item.update({{"part_number", plug.part_number}, {"serial_number", plug.serial_number}});
            return item;
        }));
    put(json, "written", data.written);
    put(json, "read_as", data.read_as);
    put(json, "checked", data.checked);
}

Json pair_json(const MeasuredPair& pair) {
    return {{"server", host_port_json(pair.server)},
            {"client", host_port_json(pair.client)},
            {"gbps", or_null(pair.gbps)},
            {"floor_gbps", or_null(pair.floor_gbps)},
            {"latency_us", or_null(pair.latency_us)},
            {"latency_p99_us", or_null(pair.latency_p99_us)},
            {"ok", pair.ok},
            {"error", pair.error},
            {"round", compact_number(pair.round)},
            {"server_leaf", or_null(pair.server_leaf)},
            {"client_leaf", or_null(pair.client_leaf)},
            {"shared_link", pair.shared_link}};
}

Json port_json(const MeasuredPort& port) {
    Json json = host_port_json(port.port);
    json.update({{"leaf", port.leaf},
                 {"gbps", or_null(port.gbps)},
                 {"latency_us", or_null(port.latency_us)},
                 {"status", name_of(port.status)}});
    return json;
}

void put_scope(Json& json, const RecordData& data) {
    put(json, "skipped_stages", data.skipped_stages);
    put(json, "outside_claims", json_list(data.outside_claims, [](const Claims& claims) {
            return Json{{"host", claims.host},
                        {"addresses", claims.addresses},
                        {"port_guids", claims.port_guids},
                        {"vf_guids", claims.vf_guids}};
        }));
    put(json, "left_drained", data.left_drained);
    put(json, "maintenance", data.maintenance);
    put(json, "partial", data.partial);
}

Json data_json(const RecordData& data) {
    Json json(data.details);
    put(json, "changes", json_list(data.changes, [](const Change& change) { return change.text; }));
    // Its presence also tells the reader that no fact hides in a sentence.
    if (!data.changes.empty() || !data.findings.empty() || !data.not_checked.empty() || !data.skipped.empty())
        json["change_kinds"] = json_list(data.changes, [](const Change& change) { return name_of(change.kind); });
    put(json, "versions", json_list(data.versions));
    put(json, "cards", json_list(data.cards));
    put(json, "findings", json_list(data.findings));
    put(json, "skipped", data.skipped);
    put(json, "reboot_reasons", data.reboot_reasons);
    put(json, "addresses", data.addresses);
    put(json, "port_guids", data.port_guids);
    put(json, "vf_guids", data.vf_guids);
    put(json, "interfaces", json_list(data.interfaces, interface_json));
    put(json, "not_checked", json_list(data.not_checked));
    if (!data.not_checked.empty() && data.not_checked[0].check.empty())
        json["not_checked_causes"] =
            json_list(data.not_checked, [](const NotChecked& item) { return name_of(item.cause); });
    if (data.installed) json["installed"] = as_json(*data.installed);
    put(json, "stopped", data.stopped);
    put(json, "disturbed", data.disturbed);
    put(json, "adapters_left", data.adapters_left);
    put(json, "protocols_pending", data.protocols_pending);
    for (const auto& [canary, ports] : data.awaited_canaries) {
        json["awaited_canaries"][canary] = json_list(ports, [](const RecordData::CanaryPort& port) {
            return Json{{"device", port.device}, {"pci_address", port.pci_address}, {"port", port.port}};
        });
    }
    if (data.verdict) json["verdict"] = name_of(*data.verdict);
    put(json, "finding_count", data.finding_count);
    put_scan(json, data);
    put(json, "pairs", json_list(data.pairs, pair_json));
    put(json, "ports", json_list(data.ports, port_json));
    put(json, "limits", data.limits);
    if (data.soak) json["soak"] = as_json(*data.soak);
    put_scope(json, data);
    return json;
}

}  // namespace

Json as_json(const FabricEnd& end) {
    Json json = fabric_port_json(end);
    if (!end.belongs.empty()) json["belongs"] = fabric_port_json(end.belongs[0]);
    return json;
}

Json as_json(const Finding& finding) {
    Json json = host_port_json(finding.location);
    json.update({{"check", finding.check}, {"severity", name_of(finding.severity)}, {"message", finding.message}});
    put(json, "ends", json_list(finding.location.ends));
    if (finding.is_cut()) json["end_count"] = finding.end_count;
    put(json, "addresses", finding.addresses);
    return json;
}

Json as_json(const VersionRow& row) {
    return {{"kind", name_of(row.kind)},
            {"name", row.name},
            {"model", row.model},
            {"current", or_null(row.current)},
            {"target", or_null(row.target)},
            {"status", name_of(row.status)},
            {"needs", name_of(row.needs)},
            {"cuts", row.cuts},
            {"message", row.message},
            {"count", row.count}};
}

Json as_json(const CardRow& card) {
    return {{"pci_address", card.pci_address},
            {"devices", card.devices},
            {"status", name_of(card.status)},
            {"psid", or_null(card.psid)},
            {"flash_version", or_null(card.flash_version)},
            {"running_version", or_null(card.running_version)},
            {"image_version", or_null(card.image_version)},
            {"error", or_null(card.error)},
            {"actions", json_list(card.actions, name_of<ChangeKind>)}};
}

Json as_json(const NotChecked& item) {
    if (item.check.empty()) return item.reason;
    return {{"check", item.check}, {"reason", item.reason}, {"cause", name_of(item.cause)}};
}

Json as_json(const SoakFigures& soak) {
    const bool has_bits = soak.least_bits > 0;
    return {{"minutes", compact_number(soak.minutes)},
            {"cables", soak.cables},
            {"routed_cables", soak.routed_cables},
            {"loaded_cables", soak.loaded_cables},
            {"unknown_cables", soak.unknown_cables},
            {"least_bits", has_bits ? Json(soak.least_bits) : Json()},
            {"least_loaded", has_bits ? Json(soak.least_loaded) : Json()},
            {"bit_error_rate", has_bits ? Json(soak.bit_error_rate()) : Json()}};
}

Json as_json(const InstalledVersions& installed) {
    Json json{{"kernel", or_null(installed.kernel)},
              {"devices", json_list(installed.devices, [](const InstalledVersions::Adapter& device) {
                   return Json{{"name", device.name},
                               {"pci_address", or_null(device.pci_address)},
                               {"psid", or_null(device.psid)},
                               {"firmware_version", or_null(device.firmware_version)}};
               })}};
    put(json, "module", or_null(installed.module));
    put(json, "driver", or_null(installed.driver));
    return json;
}

Json as_json(const Record& record) {
    Json data = data_json(record.data);
    if (record.stage == "prepare") {  // whose readers count on these
        for (const char* list : {"changes", "versions", "cards"}) data.emplace(list, Json::array());
        data.emplace("stopped", false);
    }
    Json json{{"run", record.run},         {"stage", record.stage},
              {"host", record.host},       {"status", name_of(record.status)},
              {"message", record.message}, {"data", std::move(data)}};
    put(json, "scans", json_list(record.scans, [](const FabricScan& scan) {
            Json item = host_port_json(scan.from);
            item.update({{"fabric", scan.fabric}, {"data", data_json(scan.data)}});
            return item;
        }));
    return json;
}

Json as_json(const std::vector<Record>& records) { return json_list(records); }

}  // namespace ibkit
