#pragma once

#include "ansible/json.h"
#include "results/finding.h"

// What the modules' results have in common.
namespace ibkit {

// The length at which a list in a result is cut, since AWX drops large results.
inline constexpr size_t kMostReturnedItems = 200;

inline Json as_json(const Finding& finding) {
    return {{"check", finding.check}, {"severity", name_of(finding.severity)}, {"message", finding.message}};
}

// As many of the first items as a result has room for.
template <typename Item>
Json returned_list(const std::vector<Item>& items) {
    Json list = Json::array();
    for (size_t index = 0; index < std::min(items.size(), kMostReturnedItems); ++index)
        list.push_back(as_json(items[index]));
    return list;
}

}  // namespace ibkit
