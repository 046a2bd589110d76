#pragma once

#include "ansible/json.h"

namespace ibkit::report {

struct Compared {               // NOLINT(bugprone-exception-escape): a null Json allocates nothing
    Json previous = {};         // null if there is nothing to compare with
    std::string baseline = {};  // of a refused run: the report that it hands on to the next
};

// Compares two texts of report.json. What only one of the runs looked at is no difference. If the run of `stored` was
// refused, its baseline counts instead. Throws if `stored`, which is from `file`, is no report that can be read.
Compared compare_reports(std::string stored, std::string_view now, const std::string& file);

}  // namespace ibkit::report
