// From JSON to the types, for records and for the modules' results.
#include "results/fields.h"
#include "results/migration.h"
#include "results/module_results.h"

namespace ibkit {
namespace {

// What the modules return beside the typed parts. The stage firmware has a summary too.
constexpr std::array kDetails{"acknowledged_count",
                              "cleared_ports",
                              "counts",
                              "folder",
                              "gpudirect",
                              "managers",
                              "pair_count",
                              "partitions",
                              "plan_parts",
                              "reached_ports",
                              "rounds",
                              "history",
                              "route",
                              "routing",
                              "schedule",
                              "settings",
                              "summary",
                              "unused_acknowledgements",
                              "maintenance_guids",
                              "unmatched_maintenance"};

HostPort host_port_in(Fields& item) { return {item.text("host"), item.text("device"), item.whole_number("port")}; }

FabricEnd fabric_port_in(Fields& end) {
    return {end.text("node"), end.whole_number("port"), end.text("label"),
            end.text("rack"), end.text("unit"),         end.text("cable_id")};
}

FabricEnd fabric_end_in(Fields& end) {
    FabricEnd read = fabric_port_in(end);
    if (auto target = end.object("belongs", fabric_port_in)) read.belongs.push_back(std::move(*target));
    return read;
}

Finding finding_in(Fields& item) {
    item.require({"check", "severity", "message"});
    item.allow({"culprit"});
    return {item.text("check"),
            item.choice<Severity>("severity"),
            item.text("message"),
            {host_port_in(item), item.objects("ends", fabric_end_in)},
            static_cast<size_t>(item.whole_number("end_count")),
            item.texts("addresses")};
}

VersionRow version_in(Fields& row) {
    return {row.choice<VersionKind>("kind"),
            row.text("name"),
            row.text("model"),
            row.optional_text("current"),
            row.optional_text("target"),
            row.choice<VersionStatus>("status"),
            row.choice<Needs>("needs"),
            row.texts("cuts"),
            row.text("message"),
            static_cast<size_t>(std::max(1, row.whole_number("count")))};
}

CardRow card_in(Fields& card) {
    return {card.text("pci_address"),
            card.texts("devices"),
            card.choice<CardStatus>("status"),
            card.optional_text("psid"),
            card.optional_text("flash_version"),
            card.optional_text("running_version"),
            card.optional_text("image_version"),
            card.optional_text("error"),
            card.choices<ChangeKind>("actions")};
}

InterfaceRow interface_in(Fields& item) {
    return {item.text("name"),    item.texts("addresses"),  item.text("state") == "absent", item.text("mode"),
            item.text("backend"), item.whole_number("mtu"), item.flag("waiting"),           item.texts("members")};
}

Changes changes_in(Fields& data) {
    const auto kinds = data.choices<ChangeKind>("change_kinds");
    Changes changes;
    for (auto& text : data.texts("changes"))
        changes.push_back({changes.size() < kinds.size() ? kinds[changes.size()] : ChangeKind::other, std::move(text)});
    if (data.has("change_kinds") && kinds.size() != changes.size())
        data.refuse("change_kinds", data.raw("change_kinds"), "as long as changes");
    return changes;
}

std::vector<NotChecked> not_checked_in(Fields& data) {
    const auto read = [](Fields& item) {
        return NotChecked{item.text("check"), item.text("reason"),
                          item.has("cause") ? item.choice<SkipCause>("cause") : SkipCause::other};
    };
    std::vector<NotChecked> items;
    for (const Json& item : data.list("not_checked"))
        items.push_back(item.is_string() ? NotChecked{"", item} : data.read_object("not_checked", item, read));
    const auto causes = data.choices<SkipCause>("not_checked_causes");
    for (size_t index = 0; index < std::min(items.size(), causes.size()); ++index) items[index].cause = causes[index];
    return items;
}

InstalledVersions installed_in(Fields& installed) {
    return {installed.optional_text("kernel"), installed.optional_text("module"), installed.optional_text("driver"),
            installed.objects("devices", [](Fields& device) {
                return InstalledVersions::Adapter{device.text("name"), device.optional_text("pci_address"),
                                                  device.optional_text("psid"),
                                                  device.optional_text("firmware_version")};
            })};
}

void read_scan(Fields& from, RecordData& data) {
    data.master = from.object("master", [](Fields& master) {
        master.allow({"state"});
        return MasterManager{master.text("name"), master.text("guid"), master.whole_number("priority")};
    });
    data.managers_known = from.has("managers");
    if (!from.raw("summary").is_array()) {
        data.size = from.object("summary", [](Fields& size) {
            size.allow({"aggregation_nodes", "hosts", "rates"});
            const auto count = [&](const char* key) -> size_t { return size.whole_number(key); };
            return FabricSize{count("switches"), count("adapters"), count("links")};
        });
    }
    data.acknowledged = from.objects("acknowledged", [](Fields& item) {
        return AcknowledgedFinding{finding_in(item), item.text("reason")};
    });
    data.cables = from.objects("cables", [](Fields& plug) {
        plug.allow({"temperature", "raw_ber", "effective_ber", "symbol_ber"});
        return PlugLabel{fabric_end_in(plug), plug.text("part_number"), plug.text("serial_number")};
    });
    data.written = from.texts("written");
    data.read_as = from.texts("read_as");
}

MeasuredPair pair_in(Fields& pair) {
    return {pair.object("server", host_port_in).value_or(HostPort()),
            pair.object("client", host_port_in).value_or(HostPort()),
            pair.number("gbps"),
            pair.number("floor_gbps"),
            pair.number("latency_us"),
            pair.number("latency_p99_us"),
            pair.flag("ok"),
            pair.text("error"),
            pair.number("round"),
            pair.optional_text("server_leaf"),
            pair.optional_text("client_leaf"),
            pair.flag("shared_link")};
}

SoakFigures soak_in(Fields& soak) {
    soak.allow({"bit_error_rate"});
    const auto count = [&](const char* key) -> size_t { return soak.whole_number(key); };
    return {soak.number("minutes").value_or(0),
            count("cables"),
            count("routed_cables"),
            count("loaded_cables"),
            count("unknown_cables"),
            soak.number("least_bits").value_or(0),
            soak.text("least_loaded")};
}

void read_measurements(Fields& from, RecordData& data) {
    data.soak = from.object("soak", soak_in);
    data.pairs = from.objects("pairs", pair_in);
    data.ports = from.objects("ports", [](Fields& port) {
        return MeasuredPort{host_port_in(port), port.text("leaf"), port.number("gbps"), port.number("latency_us"),
                            port.choice<MeasuredStatus>("status")};
    });
    const Json& limits = from.raw("limits");
    if (limits.is_array()) {  // a scan's, of the error counters
        data.details["limits"] = limits;
        return;
    }
    for (const auto& limit : limits.items()) {
        if (limit.value().is_number()) data.limits[limit.key()] = limit.value();
    }
}

void read_scope(Fields& from, RecordData& data) {
    data.skipped_stages = from.texts("skipped_stages");
    data.outside_claims = from.objects("outside_claims", [](Fields& item) {
        return Claims{item.text("host"), item.texts("addresses"), item.texts("port_guids"), item.texts("vf_guids")};
    });
    data.left_drained = from.texts("left_drained");
    data.maintenance = from.texts("maintenance");
    data.partial = from.flag("partial");
}

void read_canaries(Fields& from, const Json& canaries, RecordData& data) {
    const auto read = [](Fields& port) {
        return RecordData::CanaryPort{port.text("device"), port.text("pci_address"), port.whole_number("port")};
    };
    for (const auto& canary : canaries.items()) {
        auto& ports = data.awaited_canaries[canary.key()];
        for (const Json& port : canary.value()) ports.push_back(from.read_object("awaited_canaries", port, read));
    }
}

RecordData data_in(Fields& from) {
    RecordData data{.changes = changes_in(from),
                    .versions = from.objects("versions", version_in),
                    .cards = from.objects("cards", card_in),
                    .findings = from.objects("findings", finding_in),
                    // Ansible says `skipped: true` of a task that did not run.
                    .skipped = from.raw("skipped").is_boolean() ? Strings() : from.texts("skipped"),
                    .reboot_reasons = from.texts("reboot_reasons"),
                    .addresses = from.texts("addresses"),
                    .port_guids = from.texts("port_guids"),
                    .vf_guids = from.texts("vf_guids"),
                    .interfaces = from.objects("interfaces", interface_in),
                    .not_checked = not_checked_in(from),
                    .checked = from.texts("checked"),
                    .installed = from.object("installed", installed_in),
                    .stopped = from.flag("stopped"),
                    .disturbed = from.flag("disturbed"),
                    .adapters_left = from.flag("adapters_left"),
                    .protocols_pending = from.flag("protocols_pending")};
    read_canaries(from, from.raw("awaited_canaries"), data);
    if (from.has("verdict")) data.verdict = from.choice<VerdictKind>("verdict");
    data.finding_count = from.whole_number("finding_count");
    read_scan(from, data);
    read_measurements(from, data);
    read_scope(from, data);
    for (const char* key : kDetails) {
        if (from.has(key)) data.details[key] = from.raw(key);
    }
    return data;
}

// A scan's record may be ib_fabric's whole registered result.
RecordData registered_scan_in(Fields& from) {
    from.allow({"ansible_facts", "attempts", "changed", "connection_lost", "deprecations", "diff", "exception"});
    from.allow({"failed", "failed_when_result", "failed_when_suppressed_exception", "false_condition", "invocation"});
    from.allow({"missing_prerequisite", "module_stderr", "module_stdout", "msg", "rc", "skip_reason", "stderr"});
    from.allow({"stderr_lines", "stdout", "stdout_lines", "unknown", "unreachable", "warnings"});
    return data_in(from);
}

// Release 0.1.0 kept the awaited canaries as the whole data of a record that has no run and no host.
bool is_bare_canary_note(const Record& record, const Json& data) {
    const auto is_port = [](const Json& port) { return port.contains("pci_address") && port.contains("port"); };
    return record.run.empty() && record.host.empty() && record.stage == "prepare" && data.is_object() &&
           std::ranges::all_of(
               data, [&](const Json& ports) { return ports.is_array() && std::ranges::all_of(ports, is_port); });
}

template <typename Read>
auto part_of_result(const Json& result, const Read& read) {
    try {
        Fields fields(result, "", UnknownKeys::ignore);
        return read(fields);
    } catch (const Error& error) {
        throw Error("A module's result cannot be read: ", error.what());
    }
}

}  // namespace

Record read_record(const Json& record) {
    Record read;
    try {
        Fields from(record, "", UnknownKeys::refuse);
        read = {from.text("run"), from.text("stage"), from.text("host")};
        from.require({"stage", "status"});
        read.status = from.choice<RecordStatus>("status");
        const Json& message = from.raw("message");  // Jinja makes a list of a message that looks like one
        read.message = message.is_null() ? "" : plain_text(message);
        read.scans = from.objects("scans", [](Fields& scan) {
            return FabricScan{scan.whole_number("fabric"), host_port_in(scan),
                              scan.object("data", data_in).value_or(RecordData())};
        });
        const Json& data = from.raw("data");
        from.finish();
        if (is_bare_canary_note(read, data)) {
            read_canaries(from, data, read.data);
        } else {
            read.data = from.read_object("data", data, is_scan(read) ? registered_scan_in : data_in);
            recover_from_old_sentences(read, data);
        }
        return read;
    } catch (const Error& error) {
        throw Error("The record of ", read.host.empty() ? "the fabric" : read.host,
                    read.stage.empty() ? "" : " in the stage ", read.stage, " is refused: ", error.what(),
                    " Run that stage again.");
    }
}

std::vector<Record> read_record_list(const Json& records) {
    std::vector<Record> list;
    list.reserve(records.size());
    for (const Json& record : records) list.push_back(read_record(record));
    return list;
}

Changes read_changes(const Json& result) { return part_of_result(result, changes_in); }

Finding read_finding(const Json& item) { return part_of_result(item, finding_in); }

Findings read_findings(const Json& result) {
    return part_of_result(result, [](Fields& from) { return from.objects("findings", finding_in); });
}

std::vector<VersionRow> read_versions(const Json& result) {
    return part_of_result(result, [](Fields& from) { return from.objects("versions", version_in); });
}

std::vector<CardRow> read_card_rows(const Json& result) {
    return part_of_result(result, [](Fields& from) { return from.objects("cards", card_in); });
}

std::vector<InterfaceRow> read_interface_rows(const Json& result) {
    return part_of_result(result, [](Fields& from) { return from.objects("interfaces", interface_in); });
}

RecordData read_module_result(const Json& result) { return part_of_result(result, data_in); }

}  // namespace ibkit
