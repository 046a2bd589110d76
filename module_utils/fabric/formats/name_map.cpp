#include "fabric/formats/name_map.h"

#include "fabric/formats/cells.h"
#include "fabric/formats/file_reader.h"

namespace ibkit::fabric {
namespace {

struct MapEntry {
    Guid guid;
    std::string name;
};

// `0x0002c90400000010 "leaf-01"`, or the name without quotes, up to a comment.
std::optional<MapEntry> entry_of_line(std::string_view line) {
    const size_t blank = std::min(line.find_first_of(" \t"), line.size());
    const auto guid = parse_guid(line.substr(0, blank));
    const std::string name = trim(line.substr(blank));
    const size_t end = name.starts_with('"') ? name.find('"', 1) : std::min(name.find('#'), name.size());
    if (!guid || end == std::string::npos) return std::nullopt;
    return MapEntry{*guid, trim(name.starts_with('"') ? name.substr(1, end - 1) : name.substr(0, end))};
}

// As a spreadsheet saves it: in two cells, or whole in the first.
std::optional<MapEntry> entry_of_row(std::string_view line) {
    for (const char separator : sheet::kSeparators) {
        std::string_view rest = line;
        const Strings cells = sheet::take_row(rest, separator).value_or(Strings(1));
        const auto guid = parse_guid(cells[0]);
        const bool quoted = line.starts_with('"');
        if (guid && cells.size() > 1 && (quoted || separator != '\t')) return MapEntry{*guid, cells[1]};
        if (auto whole = quoted && !guid ? entry_of_line(cells[0]) : std::nullopt) return whole;
    }
    return entry_of_line(line);
}

// A line that has anything like a GUID is never taken for a title.
bool may_hold_guid(std::string_view line) {
    size_t digits = 0;
    for (const unsigned char letter : line) {
        digits = std::isxdigit(letter) != 0 ? digits + 1 : letter == ':' ? digits : 0;
        if (digits == 10) return true;
    }
    return contains(lower(line), "0x") || contains(line, "E+");
}

}  // namespace

NameMap parse_name_map(std::string_view text, const std::string& file) {
    NameMap map;
    std::string refusal_of_title;  // holds if nothing follows it
    for (size_t number = 1; !text.empty(); ++number) {
        const std::string_view line = take_line(text);
        const size_t start = line.find_first_not_of("\",;\t| ");
        if (start == std::string_view::npos || line[start] == '#') continue;
        const auto at = [&](const auto&... parts) { return cat(file, ", line ", number, ": ", parts...); };
        const auto entry = entry_of_row(line);
        if (!entry || entry->name.empty()) {
            const std::string refusal =
                at(excerpt(line), " is not a GUID and a name. Write it as: 0x0002c90400000010 \"leaf-01\"");
            const std::string_view first = line.substr(start, line.find_first_of(sheet::kSeparators, start) - start);
            const bool between = contains(lower(first), "guid") || sheet::says_total(first);
            if (may_hold_guid(line) || (!map.empty() && !between)) throw Error(refusal);
            if (refusal_of_title.empty()) refusal_of_title = refusal;
            continue;
        }
        if (!is_utf8(entry->name)) throw Error(at(excerpt(entry->name), " is not UTF-8. Save the file as UTF-8."));
        if (sheet::is_blank(entry->name)) continue;
        if (const auto& known = map.emplace(entry->guid, entry->name).first->second; known != entry->name) {
            throw Error(at(entry->guid, " is named ", excerpt(entry->name), " here and ", excerpt(known),
                           " further up. Keep one."));
        }
    }
    if (map.empty() && !refusal_of_title.empty()) throw Error(refusal_of_title);
    return map;
}

}  // namespace ibkit::fabric
