// NetBox's tables. They have all of a site's cables, and do not say which are InfiniBand.
#include "fabric/formats/sheet_layout.h"

namespace ibkit::fabric::sheet {
namespace {

constexpr Omission kNotInterfaces{"of cables that are not InfiniBand"};
constexpr Omission kPatched{"of cables to patch panels",
                            "Export NetBox's list of interface connections, which follows them through."};
constexpr Omission kSeveralEnds{
    "of cables with several terminations at one end",
    "NetBox does not say which leads to which. If they are InfiniBand, write a row for each leg."};

// NetBox shows an interface as "name (label)", and a device as "name (asset tag)".
void drop_labels(CableCells& cells) {
    for (EndCells& end : cells) {
        for (std::string* cell : {&end[kName], &end[kPort]}) {
            if (cell->ends_with(')')) *cell = cell->substr(0, cell->find(" ("));
        }
    }
}

std::optional<Omission> omission_by_cable(const Strings& row, Column status, Column type) {
    if (lower(cell_at(row, status)) == "decommissioning") return Omission{"of cables that are being decommissioned"};
    const std::string medium = lower(cell_at(row, type));
    if (medium.starts_with("cat") || is_one_of(medium, {"power", "coaxial", "usb"})) return kNotInterfaces;
    return std::nullopt;
}

// The export does not give a termination's type, so only names can show a patch panel.
std::optional<Omission> omission_by_termination(const EndCells& end) {
    if (end[kName].empty() && !end[kPort].empty()) return kNotInterfaces;  // a circuit or a power feed
    if (contains(end[kName], ",") || contains(end[kPort], ",")) return kSeveralEnds;
    const auto has = [](const std::string& cell, std::initializer_list<std::string_view> parts) {
        return std::ranges::any_of(parts, [&](auto part) { return contains(lower(cell), part); });
    };
    const bool patched = has(end[kPort], {"front", "rear", "mpo"}) || has(end[kName], {"patch", "panel"});
    return patched ? std::optional(kPatched) : std::nullopt;
}

std::optional<Layout> export_layout(const Titles& titles) {
    Layout layout{.format = "NetBox's export of cables"};
    layout.ends[0] = {titles.find({"devicea", "sidea"}), titles.find({"terminationa"})};
    layout.ends[1] = {titles.find({"deviceb", "sideb"}), titles.find({"terminationb"})};
    if (!layout.ends[0][kPort] || !layout.ends[1][kPort]) return std::nullopt;
    if (!layout.has_names_and_ports()) {
        layout.refusal = "this export of NetBox's cables lacks Device A and Device B. Export 'All Data' instead.";
    }
    layout.ends[0][kRack] = titles.find({"racka"});
    layout.ends[1][kRack] = titles.find({"rackb"});
    layout.revise = [status = titles.find({"status"}), type = titles.find({"type"})](const Strings& row,
                                                                                     CableCells& cells) {
        auto omission = omission_by_cable(row, status, type);
        for (const EndCells& end : cells) omission = omission ? omission : omission_by_termination(end);
        drop_labels(cells);
        return omission;
    };
    return layout;
}

std::optional<Layout> import_layout(const Titles& titles) {
    Layout layout{.format = "NetBox's import form for cables"};
    layout.ends[0] = {titles.find({"sideadevice"}), titles.find({"sideaname"})};
    layout.ends[1] = {titles.find({"sidebdevice"}), titles.find({"sidebname"})};
    if (!layout.has_names_and_ports()) return std::nullopt;
    const std::array sides{titles.find({"sideatype"}), titles.find({"sidebtype"})};
    layout.revise = [sides, status = titles.find({"status"}), type = titles.find({"type"})](const Strings& row,
                                                                                            CableCells& /*cells*/) {
        auto omission = omission_by_cable(row, status, type);
        for (const Column side : sides) {
            const std::string model = key_of(cell_at(row, side));
            if (omission || model.empty() || model.ends_with("interface")) continue;
            omission = model.ends_with("frontport") || model.ends_with("rearport") ? kPatched : kNotInterfaces;
        }
        return omission;
    };
    return layout;
}

// The far end is "leaf01 > 1/1", or those two with the line breaks and blanks of a web page between them.
Strings parts_of_connection(std::string cell) {
    for (const std::string_view gap : {" > ", "  "}) {
        for (size_t at = cell.find(gap); at != std::string::npos; at = cell.find(gap, at + 1)) cell[at + 1] = '\n';
    }
    Strings parts;
    for (const auto& line : lines(cell)) {
        if (std::string part = trim(line); !part.empty()) parts.push_back(std::move(part));
    }
    return parts.size() == 1 ? words(cell) : parts;
}

std::optional<Layout> connections_layout(const Titles& titles) {
    Layout layout{.format = "NetBox's list of interface connections"};
    layout.ends[0] = {titles.find({"device"}), titles.find({"interface", "name"})};
    layout.ends[1] = {titles.find({"connection"})};
    if (!layout.ends[0][kName] || !layout.ends[0][kPort] || !layout.ends[1][kName]) return std::nullopt;
    // Beside a second name, "Connection" is the kind of cable.
    if (std::ranges::count(titles.keys, "connection") == 1 && guessed_layout(titles)) return std::nullopt;
    layout.revise = [](const Strings& /*row*/, CableCells& cells) -> std::optional<Omission> {
        const Strings parts = parts_of_connection(cells[1][kName]);
        if (parts.empty()) return Omission{"of spare ports"};
        if (parts.size() != 2) return parts.size() == 1 ? kNotInterfaces : kSeveralEnds;
        cells[1] = {parts[0], parts[1]};
        drop_labels(cells);
        return std::nullopt;
    };
    return layout;
}

}  // namespace

std::optional<Layout> netbox_layout(const Titles& titles) {
    for (const auto form : {export_layout, import_layout, connections_layout}) {
        auto layout = form(titles);
        if (!layout) continue;
        layout->has_other_cables = true;
        return layout;
    }
    return std::nullopt;
}

}  // namespace ibkit::fabric::sheet
