#pragma once

#include "fabric/formats/file_reader.h"

namespace ibkit::fabric {

// Takes a line apart from the left. Blanks are optional everywhere, since terminal logs lose their tabs.
class Cursor {
  public:
    explicit Cursor(std::string_view line) : rest_(line) {}

    std::string_view rest() {
        rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t"), rest_.size()));
        return rest_;
    }
    bool take(std::string_view expected) {
        if (!rest().starts_with(expected)) return false;
        rest_.remove_prefix(expected.size());
        return true;
    }
    template <typename Number>
    std::optional<Number> number(int base = 10) {
        if (base == 16) take("0x");
        rest();
        Number value{};
        const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value, base);
        if (error != std::errc{}) return std::nullopt;
        rest_.remove_prefix(static_cast<size_t>(end - rest_.data()));
        return value;
    }
    std::optional<std::string_view> between(std::string_view open, char close) {
        const size_t end = rest().starts_with(open) ? rest_.find(close, open.size()) : std::string_view::npos;
        if (end == std::string_view::npos) return std::nullopt;
        const std::string_view inside = rest_.substr(open.size(), end - open.size());
        rest_.remove_prefix(end + 1);
        return inside;
    }
    // Up to the line's last quote: ibnetdiscover does not escape those within a description.
    std::optional<std::string_view> description(char quote) {
        const size_t end = rest().rfind(quote);
        if (!rest_.starts_with(quote) || end == 0) return std::nullopt;
        const std::string_view inside = rest_.substr(1, end - 1);
        rest_.remove_prefix(end + 1);
        return inside;
    }
    std::string_view word() {
        const std::string_view found = rest().substr(0, rest().find_first_of(" \t"));
        rest_.remove_prefix(found.size());
        return found;
    }
    // "4xHDR" or "4x HDR". What ibnetdiscover has no name for, it prints as "???".
    std::optional<Rate> rate() {
        Rate found;
        if (!take("??")) {
            const int lanes = number<int>().value_or(0);
            found.lanes = take("x") ? parse_lanes(cat(lanes, "x")) : std::nullopt;
            if (!found.lanes) return std::nullopt;
        }
        const std::string_view speed = word();
        found.speed = from_name<Speed>(speed);
        return found.speed || speed == "???" ? std::optional(found) : std::nullopt;
    }

  private:
    std::string_view rest_;
};

template <typename Test>
bool any_line(std::string_view text, const Test& test) {
    while (!text.empty()) {
        if (Cursor line(take_line(text)); test(line)) return true;
    }
    return false;
}

}  // namespace ibkit::fabric
