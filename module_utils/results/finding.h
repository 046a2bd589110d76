#pragma once

#include <algorithm>

#include "system/text.h"

namespace ibkit {

enum class Severity { error, warning };

struct Finding {
    std::string check;
    Severity severity;
    std::string message;
};
using Findings = std::vector<Finding>;

inline std::string name_of(Severity severity) { return severity == Severity::error ? "error" : "warning"; }

inline void sort_worst_first(Findings& findings) {
    std::stable_sort(findings.begin(), findings.end(),
                     [](const auto& a, const auto& b) { return a.severity < b.severity; });
}

inline std::string verdict_of(const Findings& findings) {
    const bool fails =
        std::any_of(findings.begin(), findings.end(), [](const auto& one) { return one.severity == Severity::error; });
    if (fails) return "fail";
    return findings.empty() ? "pass" : "warn";
}

}  // namespace ibkit
