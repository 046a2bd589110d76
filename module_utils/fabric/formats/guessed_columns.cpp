#include "fabric/formats/port_cell.h"
#include "fabric/formats/sheet_layout.h"
#include "fabric/untrusted_text.h"

namespace ibkit::fabric::sheet {
namespace {

// What a column's title says: "Peer port", "src_guid", "Host".
struct Title {
    Field field = kFieldCount;
    std::optional<size_t> end = {};     // if it says from or to
    std::optional<size_t> likely = {};  // if it says switch or host
};

Field field_of(std::string_view word) {
    if (is_one_of(word, {"name", "hostname", "description", "desc"})) return kName;
    if (is_one_of(word, {"port", "portnumber", "portnum", "portno", "portlabel", "portname"})) return kPort;
    if (is_one_of(word, {"hca", "adapter", "interface", "nic"})) return kDevice;
    if (is_one_of(word, {"type", "kind"})) return kKind;
    if (is_one_of(word, {"rack", "rackname", "rackno", "rackid", "cabinet", "location", "racklocation"})) return kRack;
    if (is_one_of(word, {"u", "ru", "unit", "rackunit", "racku", "uheight", "uposition", "position"})) return kUnit;
    return word == "guid" ? kGuid : kFieldCount;
}

// Only `loosely` are words taken that a sheet may also have beside its ends, such as a column "Leaf" that groups rows.
Title title_without_end(std::string_view key, std::optional<size_t> end, bool loosely) {
    if (loosely && is_one_of(key, {"hcaname", "adaptername", "interfacename", "nicname"})) return {kDevice, end};
    for (const std::string_view owner : {"", "node", "device", "switch", "host", "server", "hca", "leaf", "leafswitch",
                                         "spine", "spineswitch", "core", "coreswitch"}) {
        if (owner == "leaf" && !loosely) break;
        if (!key.starts_with(owner)) continue;
        std::optional<size_t> likely;
        if (owner == "switch" || owner.starts_with("leaf")) likely = 0;
        if (is_one_of(owner, {"host", "server", "hca"}) || owner.starts_with("spine")) likely = 1;
        const std::string_view word = key.substr(owner.size());
        if (word.empty() && (end || !owner.empty())) return {kName, end, likely};
        const Field field = field_of(word);
        const bool of_cable = owner.empty() && !end && (field == kKind || word.starts_with("desc"));
        if (field != kFieldCount && !of_cable && (loosely || !is_one_of(word, {"portlabel", "portname"})))
            return {field, end, likely};
    }
    return {};
}

Title parse_title(std::string_view key, bool loosely) {
    static const std::array<Strings, 2> kMarks{
        words("source src from local start near a 1 aend enda aside sidea"),
        words("destination dest dst to remote peer target neighbour neighbor end far b z 2 "
              "bend endb bside sideb zend endz zside sidez farend")};
    Title found = title_without_end(key, std::nullopt, loosely);
    for (size_t end = 0; end < kMarks.size(); ++end) {
        for (const auto& mark : kMarks[end]) {
            if (found.field != kFieldCount) return found;
            if (key == mark && has_digit(mark)) continue;
            if (key.starts_with(mark)) found = title_without_end(key.substr(mark.size()), end, loosely);
            if (found.field == kFieldCount && key.ends_with(mark))
                found = title_without_end(key.substr(0, key.size() - mark.size()), end, loosely);
        }
    }
    return found;
}

class ColumnGuess {
  public:
    ColumnGuess(const Titles& titles, bool loosely) : titles_(titles), loosely_(loosely), placed_(titles.keys.size()) {
        const bool has_rack = std::ranges::any_of(titles.keys, [](const auto& key) { return contains(key, "rack"); });
        for (const auto& key : titles.keys) {
            const bool is_wider = has_rack && contains(key, "location") && !contains(key, "rack");
            parsed_.push_back(key.empty() || is_wider ? Title{} : parse_title(key, loosely));
        }
    }

    // First come the titles that say their end, then those that hint at it. The rest go with the name before them.
    std::optional<Layout> layout() {
        for (size_t column = 0; column < parsed_.size(); ++column) place(column, parsed_[column].end);
        const bool hinted =
            std::ranges::any_of(parsed_, [](const Title& one) { return one.field == kName && one.likely; });
        for (size_t column = 0; hinted && column < parsed_.size(); ++column) place(column, parsed_[column].likely);
        place_by_position();
        place_spare_devices();
        for (const auto& end : layout_.ends) {
            if (!end[kName] && !end[kGuid]) return std::nullopt;
        }
        const bool interfaces = loosely_ && layout_.has_port_column(0) && layout_.has_port_column(1);
        if (!layout_.ends[0][kPort] && !layout_.ends[1][kPort] && !interfaces) return std::nullopt;
        for (const Field field : {kRack, kUnit}) place_location(field);
        find_third_end();
        return layout_;
    }

  private:
    void place(size_t column, std::optional<size_t> end) {
        const Field field = parsed_[column].field;
        if (field == kFieldCount || !end || placed_[column] || layout_.ends[*end][field]) return;
        layout_.ends[*end][field] = column;
        placed_[column] = true;
    }

    // From right to left where ports precede names: "HCA, Host, Port, Switch".
    std::vector<size_t> reading_order() const {
        std::vector<size_t> order;
        for (size_t column = 0; column < parsed_.size(); ++column) {
            if (parsed_[column].field < kRack) order.push_back(column);
        }
        if (!layout_.ends[0][kName] || !layout_.ends[1][kName]) return order;
        const Field first = parsed_[order.front()].field;
        if ((first == kPort || first == kDevice) && parsed_[order.back()].field == kName) std::ranges::reverse(order);
        return order;
    }

    void place_by_position() {
        const auto order = reading_order();
        const auto first_name = std::ranges::find(order, kName, [&](size_t column) { return parsed_[column].field; });
        size_t current = first_name != order.end() && layout_.ends[1][kName] == *first_name ? 1 : 0;
        for (const size_t column : order) {
            const Title& title = parsed_[column];
            if (!title.end) {
                place(column, current);
                if (title.field != kDevice) place(column, 1 - current);
            }
            if (title.field == kName) current = layout_.ends[1][kName] == column ? 1 : 0;
            if (placed_[column] || title.field > kPort) continue;
            layout_.refusal = cat("it is not clear which end the column ", excerpt(titles_.cells[column]),
                                  " is about. Title the columns node,port,peer,peer_port,rate.");
        }
    }

    bool is_switch(size_t end) const {
        const std::string& key = cell_at(titles_.keys, layout_.ends[end][kName]);
        return std::ranges::any_of(std::array{"switch", "leaf", "spine", "core"},
                                   [&](const char* word) { return contains(key, word); });
    }

    // A device beside a port makes its end a host, so no end gets one merely because it is left over.
    void place_spare_devices() {
        for (size_t end = 0; end < 2; ++end) {
            Column& device = layout_.ends[end][kDevice];
            if (!device || !layout_.ends[end][kPort] || !is_switch(end)) continue;
            placed_[*device] = false;
            device.reset();
        }
        for (size_t column = 0; column < parsed_.size(); ++column) {
            if (parsed_[column].field != kDevice || parsed_[column].end) continue;
            for (size_t end = 0; end < 2; ++end) {
                if (!is_switch(end) && !layout_.has_port_column(end)) place(column, end);
            }
        }
    }

    // "Spine" and "Spine Port" after the columns of a switch and a host.
    void find_third_end() {
        auto& [name, port] = layout_.third_end;
        for (size_t column = 0; column < parsed_.size() && !port; ++column) {
            const Field field = placed_[column] ? kFieldCount : parse_title(titles_.keys[column], true).field;
            if (field == kName) name = column;
            if (name && (field == kPort || field == kDevice)) port = column;
        }
    }

    // Two such columns go in the order of the names. One alone goes with the nearer name, if one is nearer.
    void place_location(Field field) {
        std::vector<size_t> columns;
        for (size_t column = 0; column < parsed_.size(); ++column) {
            if (parsed_[column].field == field && !placed_[column] && !parsed_[column].end) columns.push_back(column);
        }
        const auto name = [&](size_t end) { return layout_.ends[end][kName].value_or(0); };
        const size_t left = name(0) < name(1) ? 0 : 1;
        if (columns.size() == 2) {
            place(columns[0], left);
            place(columns[1], 1 - left);
        } else if (columns.size() == 1) {
            const auto distance = [&](size_t end) {
                return std::max(name(end), columns[0]) - std::min(name(end), columns[0]);
            };
            if (distance(0) != distance(1)) place(columns[0], distance(0) < distance(1) ? 0 : 1);
        }
    }

    const Titles& titles_;
    bool loosely_;
    std::vector<Title> parsed_;
    std::vector<bool> placed_;
    Layout layout_{.format = "a table whose columns were guessed from their titles", .bare_ports_are_numbers = true};
};

}  // namespace

std::optional<Layout> guessed_layout(const Titles& titles) {
    auto layout = ColumnGuess(titles, false).layout();
    if (!layout || !layout->refusal.empty()) {
        if (auto loose = ColumnGuess(titles, true).layout()) layout = std::move(loose);
    }
    if (layout && titles.find({"node"}) && titles.find({"port"}) && titles.find({"peer"}) && titles.find({"peerport"}))
        layout->format = "a cable list";
    return layout;
}

std::optional<Layout> untitled_layout(const Strings& row) {
    const auto is_port = [](const std::string& cell) { return is_port_label(cell) || is_device_name(cell); };
    const auto is_name = [](const std::string& cell) { return !cell.empty() && !parse_integer<int>(cell); };
    if (row.size() < 4 || row.size() > 5 || !is_name(row[0]) || !is_port(row[1]) || !is_name(row[2]) ||
        !is_port(row[3]))
        return std::nullopt;
    return Layout{.format = "a cable list without titles", .ends = {{{0, 1}, {2, 3}}}, .bare_ports_are_numbers = true};
}

}  // namespace ibkit::fabric::sheet
