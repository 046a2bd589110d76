#include "report/slim_report.h"

#include "report/as_json.h"
#include "system/error.h"

namespace ibkit::report {
namespace {

// The lists that may be long, with the keys that their rows keep. Without keys, a row is kept whole.
const std::map<std::string, Strings>& long_lists() {
    static const std::map<std::string, Strings> lists{
        {"/findings", {}},
        {"/acknowledged_findings", {}},
        {"/previous/differences", {}},
        {"/previous/unchecked_findings", {}},
        {"/cables", {}},
        {"/clusterkit_pairs", {"server", "client"}},
        {"/ports", {"port", "bandwidth_gbps", "latency_us", "status"}},
        {"/versions", {"device", "kind", "current", "target", "status"}},
    };
    return lists;
}

Json only(Json row, const Strings& keys) {
    if (keys.empty()) return row;
    Json kept = Json::object();
    for (const auto& key : keys) kept[key] = std::move(row[key]);
    return kept;
}

}  // namespace

SlimReport::SlimReport(std::string_view text, const std::string& file) {
    using Event = Json::parse_event_t;
    refuse_huge_json(text, file);
    std::string list;
    int row_depth = 0;
    // After each object the parser searches the list that holds it, so the rows are kept out of theirs.
    std::map<std::string, Json> rows;
    const auto on_event = [&](int depth, Event event, Json& parsed) {
        if (event == Event::key && (depth == 1 || (depth == 2 && list.starts_with("/previous")))) {
            list = cat(depth == 1 ? "/" : "/previous/", plain_text(parsed));
            row_depth = depth + 1;
            return !has_item({"/pairs", "/changes", "/todo", "/link_labels", "/racks", "/cable_models"}, list);
        }
        const bool is_row = depth == row_depth && (event == Event::object_end || event == Event::array_end);
        if (!is_row || !long_lists().contains(list)) return true;
        if (list == "/cables") {
            auto& known = readings[{parsed.at(0), parsed.at(1)}];
            for (size_t at = 0; at < std::min(parsed.size(), known.size()); ++at) known[at] = !parsed[at].is_null();
        } else {
            rows[list].push_back(only(std::move(parsed), long_lists().at(list)));
        }
        return false;
    };
    try {
        json = Json::parse(text, on_event);
        if (!json.is_object() || json["version"] != kReportVersion)
            throw Error(file, " is not a report of version ", kReportVersion, ".");
        for (auto& [path, own] : rows) json[Json::json_pointer(path)] = std::move(own);
    } catch (const Json::exception&) {
        throw Error(file, " is damaged.");
    }
}

}  // namespace ibkit::report
