#pragma once

#include <bitset>
#include <map>

#include "ansible/json.h"

namespace ibkit::report {

// What a comparison reads of a report.json. The whole tree would take many times the memory of its text.
struct SlimReport {
    // `file` is for errors. Throws if the text is no report that this release can read.
    SlimReport(std::string_view text, const std::string& file);

    Json json;
    // In place of `cables`: by node and port, which columns of the row are not null.
    std::map<std::pair<size_t, int>, std::bitset<16>> readings;
};

}  // namespace ibkit::report
