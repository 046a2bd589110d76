#include "system/text.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <cstdio>

namespace ibkit {
namespace {
constexpr std::string_view kBlanks = " \t\r\n";
}

void detail::append(std::string& out, const char* text) { out += text; }
void detail::append(std::string& out, const std::string& text) { out += text; }
void detail::append(std::string& out, std::string_view text) { out += text; }

std::string trim(std::string_view text) {
    const auto first = text.find_first_not_of(kBlanks);
    if (first == std::string_view::npos) return {};
    return std::string(text.substr(first, text.find_last_not_of(kBlanks) - first + 1));
}

std::string lower(std::string_view text) {
    std::string out(text);
    for (char& letter : out) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    return out;
}

bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

std::string without_trailing(std::string_view text, std::string_view letters) {
    return std::string(text.substr(0, text.find_last_not_of(letters) + 1));
}

std::string replaced(std::string text, std::string_view old, std::string_view with) {
    const size_t at = old.empty() ? std::string::npos : text.find(old);
    return at == std::string::npos ? text : text.replace(at, old.size(), with);
}

bool has_item(const Strings& items, std::string_view item) {
    return std::find(items.begin(), items.end(), item) != items.end();
}

void add_once(Strings& items, const std::string& item) {
    if (!has_item(items, item)) items.push_back(item);
}

Strings split(std::string_view text, char separator) {
    Strings parts;
    for (auto at = text.find(separator); at != std::string_view::npos; at = text.find(separator)) {
        parts.emplace_back(text.substr(0, at));
        text.remove_prefix(at + 1);
    }
    parts.emplace_back(text);
    return parts;
}

Strings lines(std::string_view text) {
    Strings parts = split(text, '\n');
    if (parts.back().empty()) parts.pop_back();
    return parts;
}

Strings words(std::string_view text) {
    Strings parts;
    for (auto at = text.find_first_not_of(kBlanks); at != std::string_view::npos;) {
        const auto end = text.find_first_of(kBlanks, at);
        parts.emplace_back(text.substr(at, end - at));
        at = text.find_first_not_of(kBlanks, end);
    }
    return parts;
}

std::string join(const Strings& items, std::string_view separator) {
    std::string out;
    for (const auto& item : items) {
        if (&item != items.data()) out += separator;
        out += item;
    }
    return out;
}

std::string listing(const Strings& items) { return items.empty() ? "none" : join(items); }

std::string some_of(const Strings& items, size_t most, std::string_view separator) {
    if (items.size() <= most) return join(items, separator);
    return cat(join({items.begin(), items.begin() + static_cast<ptrdiff_t>(most)}, separator), " and ",
               items.size() - most, " more");
}

std::string counted(unsigned long long count, std::string_view singular) {
    return cat(count, " ", singular, count == 1 ? "" : singular.ends_with("ch") ? "es" : "s");
}

std::string fixed(double number, int decimals) {
    std::array<char, 400> buffer{};
    std::snprintf(buffer.data(), buffer.size(), "%.*f", decimals, number);
    return buffer.data();
}

std::string hex(unsigned long long number, int digits) {
    std::array<char, 24> buffer{};
    std::snprintf(buffer.data(), buffer.size(), "%0*llx", digits, number);
    return buffer.data();
}

bool is_plain_word(std::string_view text, std::string_view punctuation) {
    const auto alphanumeric = [](char letter) { return std::isalnum(static_cast<unsigned char>(letter)) != 0; };
    return !text.empty() && alphanumeric(text.front()) && std::all_of(text.begin(), text.end(), [&](char letter) {
        return alphanumeric(letter) || punctuation.find(letter) != std::string_view::npos;
    });
}

std::optional<uint64_t> parse_c_number(const std::string& text) {
    if (lower(text).starts_with("0x")) return parse_integer<uint64_t>(text.substr(2), 16);
    return parse_integer<uint64_t>(text, text.starts_with('0') ? 8 : 10);
}

std::optional<double> parse_decimal(std::string_view text) {
    double number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error != std::errc{} || end != text.data() + text.size() || !std::isfinite(number)) return std::nullopt;
    return number;
}

}  // namespace ibkit
