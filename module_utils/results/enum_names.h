#pragma once

#include <array>
#include <cctype>

#include "system/text.h"

namespace ibkit {

// An enum that is stored by name. `names_of` lists the names in the order of the values.
template <typename Enum>
concept NamedEnum = requires(Enum value) {
    names_of(value);
};

template <NamedEnum Enum>
std::string name_of(Enum value) {
    return names_of(value).at(static_cast<size_t>(value));
}

// In any letter case.
template <NamedEnum Enum>
std::optional<Enum> from_name(std::string_view name) {
    const auto names = names_of(Enum{});
    const auto same = [](unsigned char one, unsigned char other) { return std::tolower(one) == std::tolower(other); };
    const auto found =
        std::ranges::find_if(names, [&](std::string_view known) { return std::ranges::equal(name, known, same); });
    return found == names.end() ? std::nullopt : std::optional(static_cast<Enum>(found - names.begin()));
}

}  // namespace ibkit
