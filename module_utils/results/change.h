#pragma once

#include "results/enum_names.h"

namespace ibkit {

// `burn` and `reset` are those of a host's own card.
enum class ChangeKind { other, reboot, burn, reset };
constexpr auto names_of(ChangeKind /*type*/) { return std::array{"other", "reboot", "burn", "reset"}; }

// What was done, or would be done in check mode. Code goes by the kind, and the text is only for people.
struct Change {
    ChangeKind kind = ChangeKind::other;
    std::string text;

    bool operator==(const Change&) const = default;
};
using Changes = std::vector<Change>;

inline bool has_change(const Changes& changes, ChangeKind kind) {
    return std::ranges::find(changes, kind, &Change::kind) != changes.end();
}

}  // namespace ibkit
