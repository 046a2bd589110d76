#pragma once

#include "system/error.h"

namespace ibkit::packages {

enum class Stack { mlnx_ofed, doca, inbox };

inline std::string name_of(Stack stack) { return Strings{"mlnx_ofed", "doca", "inbox"}.at(static_cast<size_t>(stack)); }

inline std::string title_of(Stack stack) {
    return Strings{"MLNX_OFED", "DOCA-OFED", "inbox driver"}.at(static_cast<size_t>(stack));
}

inline Stack parse_stack(std::string_view text) {
    for (const auto stack : {Stack::mlnx_ofed, Stack::doca, Stack::inbox}) {
        if (name_of(stack) == text) return stack;
    }
    throw Error("There is no stack named '", text, "'.");
}

}  // namespace ibkit::packages
