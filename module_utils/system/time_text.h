#pragma once

#include <array>
#include <ctime>
#include <string>

namespace ibkit {

// The format is strftime's.
inline std::string utc_text(std::time_t time, const char* format = "%Y-%m-%dT%H:%M:%SZ") {
    std::array<char, 32> text{};
    std::strftime(text.data(), text.size(), format, std::gmtime(&time));
    return text.data();
}

}  // namespace ibkit
