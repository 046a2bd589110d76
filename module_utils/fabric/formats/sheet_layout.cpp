#include "fabric/formats/sheet_layout.h"

#include <cctype>

namespace ibkit::fabric {
namespace {

// What a column's title says: "Peer port", "src_guid", "Host".
struct Title {
    Field field;
    std::optional<size_t> end;     // if it says from or to
    std::optional<size_t> likely;  // if it says switch or host
};

std::string letters_of(std::string_view title) {
    std::string letters = lower(title.substr(0, title.find('(')));
    std::erase_if(letters, [](unsigned char letter) { return std::isalnum(letter) == 0; });
    return letters;
}

std::optional<Title> parse_title(std::string_view title) {
    static const std::array<Strings, 2> kEnds{
        words("source src from local start near a 1"),
        words("destination dest dst to remote peer target neighbour neighbor end far b z 2")};
    static const std::array<Strings, kFieldCount> kFields{
        words("name hostname description desc"), words("port portnumber portnum portno"),
        words("hca adapter interface nic"), words("guid"), words("type kind")};
    const std::string letters = letters_of(title);
    const auto without_end = [](std::string_view rest, std::optional<size_t> end) -> std::optional<Title> {
        for (const std::string_view owner : {"", "node", "device", "switch", "host", "server", "hca"}) {
            if (!rest.starts_with(owner)) continue;
            std::optional<size_t> likely;
            if (owner == "switch") likely = 0;
            if (owner == "host" || owner == "server" || owner == "hca") likely = 1;
            const std::string_view field = rest.substr(owner.size());
            if (field.empty() && (end || !owner.empty())) return Title{kName, end, likely};
            // Alone, these are about the cable.
            if (owner.empty() && !end && (has_item(kFields[kKind], field) || field.starts_with("desc"))) continue;
            for (uint8_t index = 0; index < kFieldCount; ++index) {
                if (has_item(kFields[index], field)) return Title{static_cast<Field>(index), end, likely};
            }
        }
        return std::nullopt;
    };
    if (auto found = without_end(letters, std::nullopt)) return found;
    for (size_t end = 0; end < kEnds.size(); ++end) {
        for (const auto& mark : kEnds[end]) {
            if (letters == mark && std::isdigit(static_cast<unsigned char>(mark[0])) != 0) continue;
            std::optional<Title> found;
            if (letters.starts_with(mark)) found = without_end(letters.substr(mark.size()), end);
            if (!found && letters.ends_with(mark))
                found = without_end(letters.substr(0, letters.size() - mark.size()), end);
            if (found) return found;
        }
    }
    return std::nullopt;
}

// The columns that have a known title. They go from right to left where ports precede names: "HCA, Host, Port, Switch".
std::vector<size_t> reading_order(const std::vector<std::optional<Title>>& titles, const SheetLayout& layout) {
    std::vector<size_t> order;
    for (size_t column = 0; column < titles.size(); ++column) {
        if (titles[column]) order.push_back(column);
    }
    if (!layout.ends[0][kName] || !layout.ends[1][kName]) return order;
    const auto field = [&](size_t column) { return titles[column].value_or(Title{}).field; };
    if ((field(order.front()) == kPort || field(order.front()) == kDevice) && field(order.back()) == kName)
        std::ranges::reverse(order);
    return order;
}

}  // namespace

std::optional<SheetLayout> layout_from_header(const Strings& cells, char separator) {
    SheetLayout layout;
    layout.separator = separator;
    layout.header = cells;
    std::vector<std::optional<Title>> titles;
    for (const auto& cell : cells) {
        if (has_item({"rate", "linkrate", "speed", "linkspeed", "width", "linkwidth"}, letters_of(cell))) {
            layout.rate.push_back(titles.size());
        }
        titles.push_back(parse_title(cell));
    }
    std::vector<bool> placed(cells.size());
    const auto place = [&](size_t column, std::optional<size_t> end) {
        const auto& title = titles[column];
        if (!title || !end || placed[column] || layout.ends[*end][title->field]) return;
        layout.ends[*end][title->field] = column;
        placed[column] = true;
    };
    // First the titles that say their end, then those that hint at it. The rest go with the name before them.
    for (size_t column = 0; column < cells.size(); ++column) place(column, titles[column].value_or(Title{}).end);
    for (size_t column = 0; column < cells.size(); ++column) place(column, titles[column].value_or(Title{}).likely);
    const auto order = reading_order(titles, layout);
    const auto first_name =
        std::ranges::find(order, kName, [&](size_t column) { return titles[column].value_or(Title{}).field; });
    size_t current = first_name != order.end() && layout.ends[1][kName] == *first_name ? 1 : 0;
    for (const size_t column : order) {
        const Title title = titles[column].value_or(Title{});
        if (!title.end) {
            place(column, current);
            place(column, 1 - current);
        }
        if (title.field == kName) current = layout.ends[1][kName] == column ? 1 : 0;
        if (!placed[column] && title.field <= kPort) layout.ambiguity = cells[column];
    }
    for (const auto& end : layout.ends) {
        if (!end[kName] && !end[kGuid]) return std::nullopt;
    }
    if (!layout.ends[0][kPort] && !layout.ends[1][kPort]) return std::nullopt;
    return layout;
}

bool is_device_name(const std::string& cell) {
    const std::string name = lower(cell);
    return name.starts_with("mlx") || name.starts_with("hca-") || name.starts_with("ibp") || name.starts_with("ibs");
}

std::optional<SheetLayout> layout_from_row(const Strings& cells, char separator) {
    const auto is_port = [](const std::string& cell) { return parse_integer<uint8_t>(cell) || is_device_name(cell); };
    if (cells.size() < 4 || cells.size() > 5 || !is_port(cells[1]) || !is_port(cells[3])) return std::nullopt;
    if (cells[0].empty() || cells[2].empty() || is_port(cells[0]) || is_port(cells[2])) return std::nullopt;
    SheetLayout layout;
    layout.separator = separator;
    layout.ends = {{{0, 1}, {2, 3}}};
    if (cells.size() == 5) layout.rate = {4};
    return layout;
}

}  // namespace ibkit::fabric
