#pragma once

#include "results/enum_names.h"

namespace ibkit {

// Why a check did not run. `not_asked_for` is for one that is off unless the user turns it on.
enum class SkipCause : uint8_t { other, skip_checks, not_asked_for, no_cabling_plan, no_expected_rate };
constexpr auto names_of(SkipCause /*type*/) {
    return std::array{"other", "skip_checks", "not_asked_for", "no_cabling_plan", "no_expected_rate"};
}

// An item of ib_host_check's or ib_fabric's `not_checked`. A scan's items are whole sentences, without a `check`.
struct NotChecked {
    std::string check, reason;
    SkipCause cause = SkipCause::other;
};

}  // namespace ibkit
