#include "fabric/untrusted_text.h"

#include <algorithm>
#include <locale>

namespace ibkit::fabric {
namespace {

// Not taken from a locale, which would add 400 KB of other facets to each module.
struct Utf8 : std::codecvt<char32_t, char8_t, std::mbstate_t> {};

// The length of the character that `bytes` start with, or 0 if it is not one to show.
size_t visible_length(std::string_view bytes) {
    if (bytes[0] >= ' ' && bytes[0] <= '~') return 1;
    const Utf8 utf8;
    const std::u8string start(bytes.begin(), bytes.begin() + std::min<size_t>(bytes.size(), 4));
    std::mbstate_t state{};
    const char8_t* read = nullptr;
    char32_t code = 0;
    char32_t* written = nullptr;
    utf8.in(state, start.data(), start.data() + start.size(), read, &code, &code + 1, written);
    const auto within = [&](char32_t first, char32_t last) { return code >= first && code <= last; };
    const bool hidden = code < 0xa0 || within(0x200b, 0x200f) || within(0x2028, 0x202e) || within(0x2060, 0x206f) ||
                        within(0xd800, 0xdfff) || code == 0xfeff;
    return hidden ? 0 : static_cast<size_t>(read - start.data());
}

}  // namespace

bool is_utf8(std::string_view bytes) {
    if (std::ranges::all_of(bytes, [](unsigned char byte) { return byte < 0x80; })) return true;
    const Utf8 utf8;
    const std::u8string text(bytes.begin(), bytes.end());
    std::mbstate_t state{};
    return static_cast<size_t>(utf8.length(state, text.data(), text.data() + text.size(), text.size())) == text.size();
}

std::string printable(std::string_view bytes, std::string_view also) {
    std::string text;
    while (!bytes.empty()) {
        const bool reserved = bytes.starts_with("{{") || bytes.starts_with("{%") || bytes.starts_with("{#") ||
                              bytes.starts_with("\\x") || also.find(bytes[0]) != std::string_view::npos;
        const size_t length = reserved ? 0 : visible_length(bytes);
        if (length == 0) text += cat("\\x", hex(static_cast<unsigned char>(bytes[0]), 2));
        text += bytes.substr(0, length);
        bytes.remove_prefix(std::max<size_t>(length, 1));
    }
    return text;
}

std::string from_printable(std::string_view text) {
    std::string bytes;
    while (!text.empty()) {
        const bool escaped = text.size() >= 4 && text.starts_with("\\x");
        const auto byte = escaped ? parse_integer<uint8_t>(text.substr(2, 2), 16) : std::nullopt;
        bytes += byte ? static_cast<char>(*byte) : text[0];
        text.remove_prefix(byte ? 4 : 1);
    }
    return bytes;
}

std::string excerpt(std::string_view bytes) {
    constexpr size_t kLongest = 100;
    std::string start(bytes.substr(0, kLongest));
    std::ranges::replace(start, '\t', ' ');
    return cat("'", printable(start), bytes.size() > kLongest ? "...'" : "'");
}

}  // namespace ibkit::fabric
