#include "report/wording.h"

#include <algorithm>
#include <map>
#include <set>

#include "fabric/names.h"
#include "fabric/untrusted_text.h"

namespace ibkit::report {
namespace {

// A name, split around its last number.
struct NumberedName {
    std::string before, after;
    size_t digits = 0;
    unsigned number = 0;

    explicit NumberedName(const std::string& name) : before(name) {
        constexpr const char* kDigits = "0123456789";
        const size_t end = name.find_last_of(kDigits) + 1;
        const size_t start = end == 0 ? 0 : name.find_last_not_of(kDigits, end - 1) + 1;
        const auto value = parse_integer<unsigned>(std::string_view(name).substr(start, end - start));
        if (!value || contains(name, " ")) return;
        before = name.substr(0, start);
        after = name.substr(end);
        digits = end - start;
        number = *value;
    }

    std::string padded() const {
        const std::string text = digits == 0 ? "" : cat(number);
        return std::string(digits - text.size(), '0') + text;
    }
    bool is_like(const NumberedName& other) const {
        return digits > 0 && other.digits > 0 && before == other.before && after == other.after;
    }
    bool follows(const NumberedName& other) const {
        return is_like(other) && number == other.number + 1 && digits == std::max(other.digits, cat(number).size());
    }
    auto operator<=>(const NumberedName&) const = default;
};

size_t letters_in(const std::string& text) {
    return std::ranges::count_if(text, [](char byte) { return (byte & 0xc0) != 0x80; });
}

std::string spreadsheet_cell(const std::string& text) {
    std::string cell = "\"";
    bool at_start = true;
    for (const char letter : one_safe_line(text)) {
        if (at_start && std::string_view("=+-@").find(letter) != std::string_view::npos) cell += '\'';
        cell.append(letter == '"' ? 2 : 1, letter);
        at_start = letter == ';' || letter == ',' || (at_start && (letter == ' ' || letter == '"'));
    }
    return cell + '"';
}

}  // namespace

std::string fold_names(const Strings& names, size_t most) {
    std::set<NumberedName> sorted;
    for (const auto& name : names) sorted.emplace(name);
    Strings folded;
    size_t left = sorted.size();
    for (auto next = sorted.begin(); next != sorted.end() && most > 0;) {
        const NumberedName& first = *next;
        const size_t left_before = left;
        Strings runs;
        do {
            const auto start = next;
            auto last = next;
            for (--left, ++next; next != sorted.end() && next->follows(*last); --left, ++next) last = next;
            runs.push_back(last == start ? start->padded() : cat(start->padded(), "-", last->padded()));
        } while (--most > 0 && next != sorted.end() && next->is_like(first));
        const bool several = left_before - left > 1;
        folded.push_back(cat(first.before, several ? "[" : "", join(runs, ","), several ? "]" : "", first.after));
    }
    return cat(join(folded), left > 0 ? cat(" and ", left, " more") : "");
}

std::optional<std::string> common_stem(const Strings& hosts) {
    std::map<std::string, size_t> stems;
    for (const auto& host : hosts)
        ++stems[without_trailing(without_trailing(fabric::short_name(host), "0123456789"), "-_.")];
    for (const auto& [stem, count] : stems) {
        if (!stem.empty() && 2 * count > hosts.size()) return stem;
    }
    return std::nullopt;
}

std::string counted_with_commas(size_t count, std::string_view singular) {
    std::string text = singular.empty() ? cat(count) : counted(count, singular);
    for (size_t digits = cat(count).size(); digits > 3; digits -= 3) text.insert(digits - 3, ",");
    return text;
}

std::string kind_in_words(VersionKind kind) {
    constexpr std::array kWords{"Kernel",  "Driver", "MFT",   "HPC-X",         "UFM Telemetry",
                                "Adapter", "Switch", "Cable", "Managed switch"};
    static_assert(kWords.size() == names_of(VersionKind{}).size());
    return kWords.at(static_cast<size_t>(kind));
}

std::string one_safe_line(std::string_view text) {
    std::string line(text);
    std::ranges::replace_if(
        line, [](char letter) { return letter == '\n' || letter == '\r' || letter == '\t'; }, ' ');
    // Labels from the fabric are written that way already, and must not be escaped twice.
    std::string safe;
    std::string_view rest = line;
    for (size_t at = rest.find("\\x"); at != std::string_view::npos; at = rest.find("\\x")) {
        safe += cat(fabric::printable(rest.substr(0, at)), "\\x");
        rest.remove_prefix(at + 2);
    }
    safe += fabric::printable(rest);
    // XML has no place for U+FFFE and U+FFFF.
    while (contains(safe, "\xef\xbf\xbe")) safe = replaced(safe, "\xef\xbf\xbe", R"(\xef\xbf\xbe)");
    while (contains(safe, "\xef\xbf\xbf")) safe = replaced(safe, "\xef\xbf\xbf", R"(\xef\xbf\xbf)");
    return safe;
}

std::string escape_markup(std::string_view text) {
    std::string escaped;
    for (const char letter : one_safe_line(text)) {
        if (letter == '<' || letter == '>' || letter == '&' || letter == '"') {
            escaped += cat("&#", int{letter}, ";");
        } else {
            escaped += letter;
        }
    }
    return escaped;
}

Strings align_columns(const Table& table) {
    std::vector<size_t> widths(table.at(0).size());
    for (const auto& row : table) {
        for (size_t column = 0; column < row.size(); ++column)
            widths[column] = std::max(widths[column], letters_in(row[column]));
    }
    Strings aligned;
    for (const auto& row : table) {
        std::string line;
        for (size_t column = 0; column < row.size(); ++column)
            line += row[column] + std::string(widths[column] + 2 - letters_in(row[column]), ' ');
        aligned.push_back(trim(line));
    }
    return aligned;
}

std::string render_csv(const Table& table) {
    std::string text = "\xef\xbb\xbf";  // or Excel reads it in a local code page
    for (const auto& row : table) text += csv_line(row);
    return text;
}

std::string csv_line(const Strings& row) {
    Strings cells;
    for (const auto& cell : row) cells.push_back(spreadsheet_cell(cell));
    return cat(join(cells, ","), "\r\n");
}

std::string kept_as_text(const std::string& cell) {
    static const Strings months = words("jan feb mar apr may jun jul aug sep oct nov dec");
    const size_t digit = cell.find_first_of("0123456789");
    if (digit == std::string::npos) return cell;
    if (const auto number = parse_integer<uint32_t>(cell); number && cat(*number) == cell) return cell;
    const bool starts_as_number = cell.find_first_not_of(" .($") == digit;
    return starts_as_number || has_item(months, lower(cell.substr(0, 3))) ? "'" + cell : cell;
}

}  // namespace ibkit::report
