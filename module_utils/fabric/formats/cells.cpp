#include "fabric/formats/cells.h"

namespace ibkit::fabric::sheet {
namespace {

std::string unwrapped(std::string_view raw) {
    std::string cell = trim(raw);
    if (cell.size() >= 3 && cell.starts_with("=\"") && cell.ends_with('"'))
        return trim(cell.substr(2, cell.size() - 3));
    for (const std::string_view mark : {"'", "\u2018", "\u2019"}) {
        if (cell.starts_with(mark)) return trim(cell.substr(mark.size()));
    }
    return cell;
}

// Adds to `cell` what lies between the quote that `text` starts with and its partner.
bool take_quoted(std::string_view& text, std::string& cell) {
    for (size_t end = text.find('"', 1); end != std::string_view::npos; end = text.find('"', 1)) {
        cell += text.substr(1, end - 1);
        text.remove_prefix(end + 1);
        if (!text.starts_with('"')) return true;
        cell += '"';
    }
    return false;
}

// Of "Total:" and "Total cables" alike, "total".
std::string first_word(std::string_view cell) { return key_of(cell.substr(0, cell.find(' '))); }

}  // namespace

std::optional<Strings> take_row(std::string_view& text, char separator) {
    Strings cells;
    for (bool more = true; more;) {
        while (text.starts_with(' ')) text.remove_prefix(1);
        std::string cell;
        if (text.starts_with('"') && !take_quoted(text, cell)) return std::nullopt;
        size_t end = 0;
        while (end < text.size() && text[end] != separator && text[end] != '\n') ++end;
        // A stray quote, which the next one in the file would seem to close, with the rows between them lost.
        if (contains(cell, "\n") && !trim(text.substr(0, end)).empty()) return std::nullopt;
        cell += text.substr(0, end);
        more = end < text.size() && text[end] == separator;
        text.remove_prefix(std::min(end + 1, text.size()));
        if (cells.size() < kMostColumns) cells.push_back(cell.empty() ? cell : unwrapped(cell));
    }
    return cells;
}

std::string key_of(std::string_view title) {
    title = title.substr(0, kLongestCell);
    std::string letters = lower(title.substr(0, title.find_first_of("([")));
    std::erase_if(letters, [](unsigned char letter) { return std::isalnum(letter) == 0; });
    return letters;
}

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> choices) {
    return std::ranges::find(choices, word) != choices.end();
}

bool has_digit(std::string_view cell) {
    return std::ranges::any_of(cell, [](char letter) { return letter >= '0' && letter <= '9'; });
}

bool is_blank(std::string_view cell) {
    return cell.find_first_not_of("-:=_") == std::string_view::npos ||
           (cell.size() <= 4 && is_one_of(lower(cell), {"n/a", "#n/a", "n.a.", "na", "\u2013", "\u2014"}));
}

bool is_failed_lookup(std::string_view cell) {
    return cell.starts_with('#') && is_one_of(lower(cell), {"#n/a", "#nv", "#n/d", "#n/b"});
}

bool is_formula_error(std::string_view cell) {
    return is_failed_lookup(cell) ||
           (cell.starts_with('#') &&
            is_one_of(lower(cell), {"#ref!", "#value!", "#name?", "#div/0!", "#num!", "#null!", "#spill!", "#calc!",
                                    "#field!", "#blocked!", "#connect!", "#busy!", "#unknown!", "#error!", "#bezug!",
                                    "#wert!", "#zahl!", "#valeur!", "#nom?"}));
}

bool says_spare(std::string_view cell) {
    return is_one_of(first_word(cell),
                     {"spare", "empty", "unused", "free", "reserved", "none", "not", "nc", "open", "unconnected"});
}

bool says_total(std::string_view cell) {
    return is_one_of(first_word(cell), {"total", "totals", "subtotal", "sum", "count"}) ||
           is_one_of(key_of(cell.substr(cell.rfind(' ') + 1)), {"total", "count"});
}

}  // namespace ibkit::fabric::sheet
