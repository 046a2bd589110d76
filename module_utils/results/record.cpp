#include "results/record.h"

#include "ansible/json.h"
#include "system/error.h"

namespace ibkit {

Json parse_records(const std::optional<std::string>& text, const std::string& path) {
    if (!text) return Json::array();
    const Json file = parse_json(*text, path);
    if (!file.is_object() || file.value("version", Json()) != kRecordsVersion ||
        !file.value("records", Json()).is_array()) {
        throw Error(path, " does not hold records of version ", kRecordsVersion,
                    ". Use the release that wrote it, or remove it.");
    }
    return file["records"];
}

std::string render_records(const Json& records) {
    return to_text({{"version", kRecordsVersion}, {"records", records}}) + "\n";
}

Json merge_records(const Json& stored, const Json& added, std::string run) {
    const bool run_is_known = !run.empty();
    // Run names are times, so the greatest is the latest. A host that missed a run still holds an earlier one's
    // records.
    for (const Json& record : added) {
        if (!run_is_known && record.at("stage") == "check") run = std::max(run, record.at("run").get<std::string>());
    }
    if (run.empty() && !stored.empty()) run = stored[0].at("run");
    std::map<std::pair<std::string, std::string>, Json> latest;
    for (const Json* records : {&stored, &added}) {
        for (const Json& record : *records) {
            const std::string own_run = record.at("run");
            if (own_run != run && !own_run.empty() && !run.empty()) continue;
            // Stages that were run by themselves before any run left records without a name.
            if (own_run.empty() && run_is_known && records == &stored) continue;
            Json& kept = latest[{record.at("host"), record.at("stage")}] = record;
            if (!run.empty()) kept["run"] = run;
        }
    }
    Json merged = Json::array();
    for (auto& entry : latest) merged.push_back(std::move(entry.second));
    return merged;
}

std::vector<Claims> claims_of(const Json& records) {
    std::vector<Claims> claims;
    for (const Json& record : records) {
        if (record.at("stage") != "check") continue;
        const Json data = record.value("data", Json::object());
        claims.push_back({record.at("host"), data.value("addresses", Strings()), data.value("port_guids", Strings()),
                          data.value("vf_guids", Strings())});
    }
    return claims;
}

}  // namespace ibkit
