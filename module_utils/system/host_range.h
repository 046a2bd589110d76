#pragma once

#include "system/text.h"

namespace ibkit {

inline constexpr size_t kMostHostsInRange = 100'000;

// The names in an expression such as "ib-switch-t[1-2],ib-node-[01-03,07]", in its order and each once. Leading zeros
// are kept. Commas, semicolons or white space part the names. Throws on a broken or oversized expression.
Strings expand_host_ranges(std::string_view expression);

// Splits at each of `separators`, but not inside a pair of brackets, so that "node[01,03]" stays whole.
Strings split_outside_brackets(std::string_view text, std::string_view separators);

}  // namespace ibkit
