// Finds variables that the user meant to be ours.
#include <numeric>
#include <set>

#include "bringup/variables.h"
#include "system/error.h"

namespace ibkit::bringup {
namespace {

constexpr std::string_view kOurPrefix = "infiniband_";
constexpr std::string_view kSurveyPrefix = "infiniband_survey_";

// Letters added, dropped, changed or swapped.
size_t typos_between(const std::string& one, const std::string& other) {
    std::vector<size_t> before_last, last, row(other.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (size_t i = 1; i <= one.size(); ++i) {
        before_last = std::exchange(last, row);
        row[0] = i;
        for (size_t j = 1; j <= other.size(); ++j) {
            row[j] = std::min({last[j] + 1, row[j - 1] + 1, last[j - 1] + (one[i - 1] == other[j - 1] ? 0 : 1)});
            if (i > 1 && j > 1 && one[i - 1] == other[j - 2] && one[i - 2] == other[j - 1])
                row[j] = std::min(row[j], before_last[j - 2] + 1);
        }
    }
    return row.back();
}

// A short name is close to too many words: infiniband_ports is no slip for infiniband_hosts, nor ib_devices for
// ib_device.
size_t most_typos_in(const std::string& ours) {
    if (!ours.starts_with(kOurPrefix)) return ours.size() >= 15 ? 1 : 0;
    return ours.size() >= kOurPrefix.size() + 11 ? 2 : 1;
}

bool is_near_miss(const std::string& name, const std::string& ours) {
    const size_t most = most_typos_in(ours);
    if (name.size() > ours.size() + most || ours.size() > name.size() + most || most == 0) return false;
    // People number their own variants, and keep spares under a leading underscore.
    if (name.starts_with('_') || without_trailing(name, "0123456789_") == ours) return false;
    const std::string typed = lower(name);
    return typos_between(typed, ours) <= most || std::ranges::is_permutation(split(typed, '_'), split(ours, '_'));
}

}  // namespace

void refuse_misspelt_variables(const Json& declarations, const Strings& names) {
    std::set<std::string> ours{"infiniband_opensm_result", "infiniband_verdict", "infiniband_report_summary",
                               "infiniband_report_host", "infiniband_report_path"};
    for (const Json& role : declarations) {
        for (const Json& entry_point : role) {
            for (const auto& option : entry_point.items()) ours.insert(option.key());
        }
    }
    Strings slips;
    for (const auto& given : names) {
        const std::string prefix(given.starts_with(kSurveyPrefix) ? kSurveyPrefix : "");
        const std::string name = given.substr(prefix.size());
        if (ours.contains(name)) continue;
        Strings meant;
        std::ranges::copy_if(ours, std::back_inserter(meant), [&](auto& one) { return is_near_miss(name, one); });
        if (meant.empty()) continue;
        const auto nearest = std::ranges::min(meant, {}, [&](auto& one) { return typos_between(name, one); });
        slips.push_back(cat(given, " is no variable of this collection. Did you mean ", prefix, nearest, "?"));
    }
    if (!slips.empty())
        throw Error(join(slips, " "), " Correct the name, or if it is your own, choose one that differs more.");
}

}  // namespace ibkit::bringup
