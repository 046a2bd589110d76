#pragma once

#include <set>

#include "ansible/json.h"
#include "results/finding.h"

// What the modules' results have in common.
namespace ibkit {

// The length at which a list in a result is cut, since AWX drops large results.
inline constexpr size_t kMostReturnedItems = 200;

// The parts of its location that are not meant are left out.
Json as_json(const Finding& finding);
Json as_json(const FabricEnd& end);

// As many of the first items as a result has room for.
template <typename Item>
Json returned_list(const std::vector<Item>& items) {
    Json list = Json::array();
    for (size_t index = 0; index < std::min(items.size(), kMostReturnedItems); ++index)
        list.push_back(as_json(items[index]));
    return list;
}

// The first `most`, but one of each check and severity in any case. So no kind of fault hides behind many of another.
template <typename Item>
std::vector<Item> cut_findings(const std::vector<Item>& all, size_t most = kMostReturnedItems) {
    std::set<std::pair<std::string_view, Severity>> unseen;
    for (const Item& one : all) unseen.emplace(one.check, one.severity);
    std::vector<Item> kept;
    for (const Item& one : all) {
        if (unseen.erase({one.check, one.severity}) > 0 || kept.size() + unseen.size() < most) kept.push_back(one);
    }
    return kept;
}

}  // namespace ibkit
