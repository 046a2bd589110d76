#pragma once

#include "system/text.h"

namespace ibkit::fabric {

bool is_utf8(std::string_view bytes);
// Bytes as text that is safe to show. Written as \xNN are: what is not UTF-8, control and direction characters, the
// brace that would open a Jinja expression, a backslash before an x, and the characters in `also`.
std::string printable(std::string_view bytes, std::string_view also = "");
// The bytes that printable() was given.
std::string from_printable(std::string_view text);
// In quotes and cut to a length that suits a message.
std::string excerpt(std::string_view bytes);

}  // namespace ibkit::fabric
