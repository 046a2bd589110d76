#pragma once

#include <algorithm>
#include <charconv>
#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ibkit {

using Strings = std::vector<std::string>;

// Messages are much of each binary. So a call only hands its parts over, and calls with like parts share their code.
namespace detail {
void append(std::string& out, const char* text);
void append(std::string& out, const std::string& text);
void append(std::string& out, std::string_view text);
template <std::integral Number>
[[gnu::noinline]] void append(std::string& out, Number number) {
    out += std::to_string(number);
}
template <typename Value>
auto append(std::string& out, const Value& value) -> decltype(value.text(), void()) {
    out += value.text();
}

template <typename Part>
using Passed = std::conditional_t<std::is_scalar_v<std::decay_t<const Part>>, std::decay_t<const Part>, const Part&>;

template <typename... Parts>
[[gnu::noinline]] std::string concatenate(Parts... parts) {
    std::string out;
    (append(out, parts), ...);
    return out;
}
}  // namespace detail

// Joins strings, whole numbers and anything that has a text() method.
template <typename... Parts>
std::string cat(const Parts&... parts) {
    return detail::concatenate<detail::Passed<Parts>...>(parts...);
}

std::string trim(std::string_view text);
std::string lower(std::string_view text);
bool contains(std::string_view text, std::string_view part);
// The text without any of `letters` at its end.
std::string without_trailing(std::string_view text, std::string_view letters);
// With the first `old` replaced.
std::string replaced(std::string text, std::string_view old, std::string_view with);

bool has_item(const Strings& items, std::string_view item);
template <typename Value>
bool has_item(const std::vector<Value>& items, const std::type_identity_t<Value>& item) {
    return std::find(items.begin(), items.end(), item) != items.end();
}
void add_once(Strings& items, const std::string& item);

Strings split(std::string_view text, char separator);
Strings lines(std::string_view text);
Strings words(std::string_view text);
std::string join(const Strings& items, std::string_view separator = ", ");
// The items, or "none": for messages that list what exists.
std::string listing(const Strings& items);
// "a, b, c, d and 7 more"
std::string some_of(const Strings& items, size_t most = 4, std::string_view separator = ", ");
// "1 cable", "2 cables"
std::string counted(unsigned long long count, std::string_view singular);
std::string fixed(double number, int decimals);
std::string hex(unsigned long long number, int digits);

// Starts with a letter or digit, and goes on with those or `punctuation`. Such a word cannot be taken for an option,
// leave a folder or add a line to a file.
bool is_plain_word(std::string_view text, std::string_view punctuation = "._-");

// The whole text must be the number.
template <std::integral Number>
std::optional<Number> parse_integer(std::string_view text, int base = 10) {
    Number number{};
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number, base);
    if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
    return number;
}
// In decimal, or in hexadecimal after 0x.
template <std::integral Number>
std::optional<Number> parse_decimal_or_hex(std::string_view text) {
    const bool is_hex = text.starts_with("0x") || text.starts_with("0X");
    return parse_integer<Number>(text.substr(is_hex ? 2 : 0), is_hex ? 16 : 10);
}
// As C writes them: 0x for hexadecimal, 0 for octal.
std::optional<uint64_t> parse_c_number(const std::string& text);
std::optional<double> parse_decimal(std::string_view text);

}  // namespace ibkit
