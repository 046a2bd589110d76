#include "fabric/formats/stray_rows.h"

#include "fabric/formats/port_cell.h"
#include "fabric/formats/rate_text.h"

namespace ibkit::fabric::sheet {
namespace {

// A place, a model or a revision: "R12", "Hall 2", "QM8700".
bool is_other_than_node(const std::string& cell) {
    return is_one_of(key_of(cell.substr(0, cell.find_first_of("0123456789"))),
                     {"r", "rack", "u", "ru", "row", "hall", "room", "pod", "su", "rail", "v", "rev", "revision",
                      "version", "qm", "mqm", "connectx", "cx"}) &&
           cell.find_first_of("-_", cell.find_first_of("0123456789")) == std::string::npos;
}

// N for a node's name, W for a word that may be one, P for a port, D for a host's device, and a dot for all else.
char letter_for(const std::string& cell) {
    if (cell.size() > 40) return '.';
    if (is_device_name(cell)) return 'D';
    if (parse_decimal(cell)) return parse_integer<uint8_t>(as_typed(cell)) ? 'P' : '.';
    const bool starts_with_letter = std::isalpha(static_cast<unsigned char>(cell[0])) != 0;
    if (is_port_label(cell) && (cell.size() < 8 || starts_with_letter)) return 'P';
    if (!starts_with_letter || std::ranges::count(cell, ' ') > 1 || is_other_than_node(cell) || looks_like_rate(cell))
        return '.';
    return has_digit(cell) ? 'N' : 'W';
}

// A letter for each cell that is filled in. Comments, totals and examples have none.
std::string shape_of(const Strings& row) {
    const auto first = std::ranges::find_if_not(row, is_blank);
    if (first == row.end() || *first == "#" || first->starts_with("# ") || says_total(*first) ||
        is_one_of(key_of(*first), {"example", "eg"}))
        return "";
    std::string shape;
    for (const auto& cell : row) {
        if (!is_blank(cell)) shape += letter_for(cell);
    }
    return shape;
}

size_t count_of(std::string_view shape, std::string_view part) {
    size_t count = 0;
    for (size_t at = shape.find(part); at != std::string_view::npos; at = shape.find(part, at + 1)) ++count;
    return count;
}

}  // namespace

bool may_be_cable(const Strings& row) {
    const std::string shape = shape_of(row);
    const size_t names = count_of(shape, "N");
    const size_t ports = count_of(shape, "P") + 2 * count_of(shape, "D");
    return (names >= 2 && ports >= 1) || (names == 1 && ports >= 2);
}

bool is_surely_cable(const Strings& row) {
    const std::string shape = shape_of(row);
    if (count_of(shape, "NP") >= 2 || (contains(shape, "ND") && contains(shape, "WP"))) return true;
    return count_of(shape, "N") >= 2 && contains(shape, "P") && contains(shape, "D");
}

bool starts_as_cable(const Strings& row) {
    const std::string shape = shape_of(row);
    return std::ranges::any_of(std::array{"NPN", "WPN", "NDN", "NDW", "WPWD"},
                               [&](const char* start) { return shape.starts_with(start); });
}

}  // namespace ibkit::fabric::sheet
