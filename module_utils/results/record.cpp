#include "results/record.h"

#include <set>

#include "system/error.h"

namespace ibkit {

std::vector<FabricScan> scans_of(const Record& record) {
    return record.scans.empty() ? std::vector<FabricScan>{{1, {}, record.data}} : record.scans;
}

bool lacks_master(const Record& scan) {
    return scan.ok() && !scan.data.master &&
           std::ranges::none_of(scan.scans, [](const FabricScan& one) { return one.data.master.has_value(); });
}

std::string subfolder_of_fabric(int number) { return number > 1 ? cat("/fabric-", number) : ""; }

std::vector<Record> parse_records(const std::optional<std::string>& text, const std::string& path) {
    if (!text) return {};
    const Json file = parse_json(*text, path);
    if (!file.is_object() || file.value("version", Json()) != kRecordsVersion || !file.contains("records") ||
        !file["records"].is_array()) {
        throw Error(path, " does not hold records of version ", kRecordsVersion,
                    ". Use the release that wrote it, or remove it.");
    }
    try {
        return read_record_list(file["records"]);
    } catch (const Error& error) {
        throw Error(path, ": ", error.what(), " Remove the file first.");
    }
}

std::string render_records(const std::vector<Record>& records) {
    return to_text({{"version", kRecordsVersion}, {"records", as_json(records)}}) + "\n";
}

std::vector<Record> merge_records(std::vector<Record> stored, std::vector<Record> added, std::string run) {
    const bool run_is_known = !run.empty();
    // Run names are times, so the greatest is the latest. A host that missed a run still holds an earlier one's
    // records.
    for (const Record& record : added) {
        if (!run_is_known && record.stage == "check") run = std::max(run, record.run);
    }
    if (run.empty() && !stored.empty()) run = stored[0].run;
    std::map<std::pair<std::string, std::string>, Record*> latest;
    for (auto* records : {&stored, &added}) {
        for (Record& record : *records) {
            if (record.run != run && !record.run.empty() && !run.empty()) continue;
            // Stages that were run by themselves before any run left records without a name.
            if (record.run.empty() && run_is_known && records == &stored) continue;
            if (!run.empty()) record.run = run;
            latest[{record.host, record.stage}] = &record;
        }
    }
    std::vector<Record> merged;
    merged.reserve(latest.size());
    for (const auto& entry : latest) merged.push_back(std::move(*entry.second));
    return merged;
}

std::vector<Claims> claims_of(const std::vector<Record>& records) {
    std::vector<Claims> claims;
    std::set<std::string> hosts;
    for (const Record& record : records) {
        if (record.stage != "check") continue;
        hosts.insert(record.host);
        claims.push_back({record.host, record.data.addresses, record.data.port_guids, record.data.vf_guids});
    }
    for (const Record& record : records) {
        for (const Claims& outside : record.data.outside_claims) {
            if (hosts.insert(outside.host).second) claims.push_back(outside);
        }
    }
    return claims;
}

}  // namespace ibkit
