#include "fabric/formats/cable_table.h"

#include <span>

#include "fabric/formats/port_cell.h"
#include "fabric/formats/stray_rows.h"
#include "fabric/names.h"

namespace ibkit::fabric::sheet {
namespace {

constexpr std::string_view kFillIn =
    "Fill in the names on every row, also where cells were merged, and write - for a spare port.";
constexpr std::array kEndFields{kName, kPort, kDevice, kGuid};
constexpr Omission kElsewhere{"with a cable in other columns",
                              "Move each into the columns of the other cables, or into a table of its own below."};
constexpr Omission kNotFound{"with an end that a formula did not find",
                             "Correct the formula, or write - for a spare port.", false};

bool is_filled(const std::string& cell) { return !is_blank(cell) && !is_formula_error(cell); }

std::vector<size_t> id_columns(const Titles& titles) {
    std::vector<size_t> columns;
    for (const auto* key : {"cablelabel", "cableid", "label", "cableno", "cablenumber", "linkid", "id", "no"}) {
        if (const Column column = titles.find({key})) columns.push_back(*column);
    }
    for (size_t column = 0; column < titles.cells.size(); ++column) {
        if (columns.empty() && is_one_of(lower(titles.cells[column]), {"#", "cable #"})) columns.push_back(column);
    }
    return columns;
}

bool is_named(const EndCells& end) { return !is_blank(end[kName]) || !is_blank(end[kGuid]); }
bool has_port(const EndCells& end) { return !is_blank(end[kPort]) || !is_blank(end[kDevice]); }

// One text, perhaps merged over several cells, or nothing in the cables' columns.
bool is_heading(const CableCells& cells) {
    const std::string& text = cells[is_blank(cells[0][kName]) ? 1 : 0][kName];
    return std::ranges::all_of(cells, [&](const EndCells& end) {
        return std::ranges::all_of(kEndFields, [&](Field field) { return is_blank(end[field]) || end[field] == text; });
    });
}

bool is_totals_row(const Strings& row, const CableCells& cells) {
    const auto is_whole = [](const EndCells& end) { return is_named(end) && has_port(end); };
    if (std::ranges::all_of(cells, is_whole)) return says_total(cells[0][kName]) && says_total(cells[1][kName]);
    const auto first = std::ranges::find_if_not(row, is_blank);
    return (first != row.end() && says_total(*first)) || says_total(cells[0][kName]) || says_total(cells[1][kName]);
}

}  // namespace

CableTable::CableTable(PlanDraft& draft, Layout layout, const Titles& titles)
    : draft_(draft),
      layout_(std::move(layout)),
      titles_(titles),
      ids_(id_columns(titles)),
      rates_(titles, taken_columns(), layout_.has_other_cables) {
    refuse_repeated_titles();
    if (!layout_.refusal.empty()) draft_.refuse(layout_.refusal);
}

std::vector<size_t> CableTable::taken_columns() const {
    std::vector<size_t> columns = ids_;
    for (const auto& end : layout_.ends) {
        for (const Column column : end) {
            if (column) columns.push_back(*column);
        }
    }
    return columns;
}

void CableTable::refuse_repeated_titles() const {
    const auto taken = taken_columns();
    for (size_t column = 0; column < titles_.keys.size(); ++column) {
        const std::string& key = titles_.keys[column];
        const auto has_title = [&](const auto& end) {
            return key == cell_at(titles_.keys, end[kName]) || key == cell_at(titles_.keys, end[kPort]);
        };
        if (key.empty() || has_item(taken, column) || std::ranges::none_of(layout_.ends, has_title)) continue;
        draft_.refuse("the title ", describe_column(column), " is there once too often. If tables are side by side, ",
                      "put one below the other. Otherwise give that column another title.");
    }
}

CableCells CableTable::cells_of(const Strings& row) const {
    CableCells cells;
    for (size_t side = 0; side < 2; ++side) {
        for (size_t field = 0; field < kFieldCount; ++field)
            cells[side][field] = cell_at(row, layout_.ends[side][field]).substr(0, 4 * kLongestCell);
    }
    return cells;
}

bool CableTable::is_whole_cable(const Strings& row) const {
    return std::ranges::all_of(layout_.ends, [&](const auto& end) {
        const bool has_number = has_digit(cell_at(row, end[kPort])) || has_digit(cell_at(row, end[kDevice]));
        return (!cell_at(row, end[kName]).empty() || !cell_at(row, end[kGuid]).empty()) &&
               (has_number || (!end[kPort] && !end[kDevice]));
    });
}

bool CableTable::repeats_titles(const Strings& row) const {
    return !titles_.keys.empty() && row.size() >= titles_.keys.size() &&
           std::ranges::equal(titles_.keys, std::span(row).first(titles_.keys.size()), {}, {}, key_of);
}

void CableTable::read_row(const Strings& row, bool ended) {
    const bool prompt =
        row.size() == 1 && !row[0].starts_with('#') && row[0].find_first_of("$#>%") != std::string::npos;
    const bool empty = std::ranges::all_of(row, is_blank) && std::ranges::none_of(row, is_formula_error);
    if (prompt || empty || repeats_titles(row)) return;
    CableCells cells = cells_of(row);
    auto omission = omission_of(row, cells, ended);
    if (!omission && layout_.revise) omission = layout_.revise(row, cells);
    if (omission) {
        above_ = {};
        return leave_out(*omission);
    }
    if (is_spare(cells[0], 0) || is_spare(cells[1], 1)) {
        for (size_t side = 0; side < 2; ++side) {
            if (!cells[side][kName].empty() || !has_port(cells[side]))
                above_[side] = is_spare(cells[side], side) ? EndCells() : cells[side];
        }
        return leave_out(has_cable_elsewhere(row) ? kElsewhere : Omission{"of spare ports"});
    }
    const bool first = fill_down(cells[0], 0);
    const bool second = fill_down(cells[1], 1);
    unnamed_line_ = first && second && filled_down_ == 0 ? draft_.line : 0;
    if (first || second) ++filled_down_;
    add_cable(row, cells);
    above_ = std::move(cells);
}

std::optional<Omission> CableTable::omission_of(const Strings& row, const CableCells& cells, bool ended) const {
    if (is_comment(row)) return Omission{"of comments"};
    if (is_totals_row(row, cells)) return Omission{"of totals"};
    if (std::ranges::count_if(cells, [&](const EndCells& end) { return has_failed_lookup(end); }) != 0)
        return kNotFound;
    refuse_if_cut(row, ended);
    if (!is_heading(cells)) return std::nullopt;
    return has_cable_elsewhere(row) ? kElsewhere : Omission{"of headings and notes"};
}

// "#1" and "#A" may be an ID or a rack, but neither a name nor a port.
bool CableTable::is_comment(const Strings& row) const {
    if (!row[0].starts_with('#') || is_formula_error(row[0])) return false;
    if (row[0] == "#" || row[0].starts_with("# ") || has_item(rates_.used(), 0)) return true;
    bool has_ports = false;
    for (const auto& end : layout_.ends) {
        if (std::ranges::any_of(kEndFields, [&](Field field) { return end[field] == 0U; })) return true;
        for (const Field field : {kPort, kDevice}) {
            const std::string& cell = cell_at(row, end[field]);
            has_ports = has_ports || is_port_label(cell) || is_device_name(cell);
        }
    }
    return !has_ports && !is_whole_cable(row);
}

// A lookup also finds nothing for a spare port, but then for all cells of that end. Any other error is refused.
bool CableTable::has_failed_lookup(const EndCells& end) const {
    bool failed = false;
    for (const Field field : kEndFields) {
        const std::string& cell = end[field];
        if (!is_formula_error(cell) || (field == kGuid && is_failed_lookup(cell) && is_filled(end[kName]))) continue;
        if (!is_failed_lookup(cell) || std::ranges::any_of(end, is_filled))
            draft_.refuse("a formula gave ", excerpt(cell), " for a name or a port. Correct it.");
        failed = true;
    }
    return failed;
}

// Of a row that has none in the table's own columns.
bool CableTable::has_cable_elsewhere(const Strings& row) const {
    const auto [name, port] = layout_.third_end;
    if (is_filled(cell_at(row, name)) && !says_spare(cell_at(row, name)) && has_digit(cell_at(row, port))) return true;
    Strings others = row;
    for (const size_t column : taken_columns()) {
        if (column < others.size()) others[column].clear();
    }
    return is_surely_cable(others);
}

void CableTable::refuse_if_cut(const Strings& row, bool ended) const {
    if (!draft_.plan.sheets.at(draft_.sheet).empty()) return;  // a workbook's rows need no trailing cells
    const auto& [one, other] = layout_.ends;
    const bool stops_after_first_port = is_port_label(cell_at(row, one[kPort])) && other[kPort] >= row.size();
    if (stops_after_first_port ||
        (!ended && row.size() < std::max<size_t>(titles_.cells.size(), titles_.cells.empty() ? 4 : 0))) {
        draft_.refuse("the row ", excerpt(join(row, ",")), " lacks columns. The file may be cut short.");
    }
}

bool CableTable::is_spare(const EndCells& end, size_t side) const {
    if (!is_blank(end[kGuid])) return false;
    if (end[kName].empty()) {
        // Without a port beside it, nothing tells a spare port from a merged name.
        if (!layout_.has_port_column(side) && is_named(above_[side]))
            draft_.refuse("an end of this cable has no name. ", kFillIn);
        return !has_port(end) || says_spare(end[kPort]) || says_spare(end[kDevice]);
    }
    const bool one_word = !contains(end[kName], " ");
    return is_blank(end[kName]) || (says_spare(end[kName]) && (one_word || !has_digit(end[kPort] + end[kDevice])));
}

// A port without a name is another port of the node above, whose cell was merged over both.
bool CableTable::fill_down(EndCells& end, size_t side) {
    const EndCells& above = above_[side];
    Merging& merging = merging_[side];
    merging.repeats = merging.repeats || (merging.above_is_written && is_named(end) && end[kName] == above[kName]);
    merging.above_is_written = is_named(end);
    if (is_named(end)) return false;
    if (merging.first_gap == 0) merging.first_gap = draft_.line;
    if (!is_named(above) || (end[kPort] == above[kPort] && end[kDevice] == above[kDevice])) {
        draft_.refuse("an end of this cable has no name. ", kFillIn);
    }
    for (const Field field : {kName, kGuid, kKind, kRack, kUnit}) {
        if (end[field].empty()) end[field] = above[field];
    }
    if (end[kDevice].empty() && !is_device_name(end[kPort])) end[kDevice] = above[kDevice];
    return true;
}

void CableTable::leave_out(const Omission& omission) {
    LeftOut& known = left_out_[omission.rows];
    if (known.rows++ == 0) known = {1, draft_.place(), omission};
}

void CableTable::add_cable(const Strings& row, const CableCells& cells) {
    PlannedCable cable{.ends = {read_end(cells[0], 0), read_end(cells[1], 1)}};
    for (size_t side = 0; side < 2; ++side) {
        if (!has_port(cells[side])) number_unnamed_port(cable.ends[side], cable.ends[1 - side], side);
    }
    const WrittenRate rate = rates_.read(row, draft_);
    cable.rate = rate.rate;
    if (rate.gbps != 0) cable.gbps = rate.gbps;
    for (const size_t column : ids_) {
        if (cable.id.empty()) cable.id = checked_note(cell_at(row, column));
    }
    draft_.add(std::move(cable));
    ++cables_;
}

PlannedEnd CableTable::read_end(const EndCells& cells, size_t side) {
    for (const Field field : kEndFields) {
        if (cells[field].size() > kLongestCell) {
            draft_.refuse(excerpt(cells[field]), " is longer than ", kLongestCell,
                          " bytes, which no name or port is. Check its quotes.");
        }
        if (!is_utf8(cells[field])) draft_.refuse(excerpt(cells[field]), kSaveAsUtf8);
    }
    const auto filled = [&](Field field) { return is_blank(cells[field]) ? "" : cells[field]; };
    PlannedEnd end{.node = from_printable(filled(kName)), .kind = kind_of_type(cells[kKind])};
    const std::string guid = filled(kGuid);
    end.guid = parse_guid(guid.empty() && lower(end.node).starts_with("0x") ? end.node : guid);
    if (!end.guid && !guid.empty()) {
        draft_.refuse(excerpt(guid), " is not a GUID. Write it as 0x0002c90400000010, so that it stays text.");
    }
    if (end.guid && parse_guid(end.node) == end.guid) end.node.clear();
    if (!has_port(cells) && layout_.ends[side][kPort] && !is_device_name(end.node.substr(end.node.rfind(' ') + 1))) {
        draft_.refuse("the port of ", excerpt(end.node), " is ", excerpt(cells[kPort]),
                      ". Fill it in on every row, also where cells were merged.");
    }
    set_port(end, filled(kPort), filled(kDevice));
    end.rack = checked_note(cells[kRack]);
    end.unit = checked_note(cells[kUnit]);
    return end;
}

// Where a table of hosts does not say which of a host's ports it is, each cable gets the next.
void CableTable::number_unnamed_port(PlannedEnd& end, const PlannedEnd& far, size_t side) {
    const std::string& title = cell_at(titles_.keys, layout_.ends[side][kName]);
    end.port = "1";
    if (!title.starts_with("host") && !title.starts_with("server")) return;
    const std::string host = folded(end.node);
    size_t& number = host_ports_[cat(host, "\n", folded(far.node), "\n", far.device, "\n", far.port)];
    if (number == 0) number = ++host_ports_[host];
    end.port = cat(number);
}

// An ID, rack or unit is only shown, so no fault in it refuses the plan.
std::string CableTable::checked_note(const std::string& cell) {
    if (!warned_of_bytes_ && !is_utf8(cell)) {
        warned_of_bytes_ = true;
        draft_.warn(draft_.place(), excerpt(cell), kSaveAsUtf8);
    }
    return is_filled(cell) ? as_typed(cell.substr(0, kLongestCell)) : "";
}

std::string CableTable::describe_column(size_t column) const {
    return titles_.cells.empty() ? cat("column ", column + 1)
                                 : cat(excerpt(titles_.cells.at(column)), " (column ", column + 1, ")");
}

std::string CableTable::describe_end(size_t side) const {
    constexpr std::array kWords{"name", "port", "interface", "GUID", "type", "rack", "U"};
    Strings parts;
    for (size_t field = 0; field < kFieldCount; ++field) {
        if (const Column column = layout_.ends[side][field])
            parts.push_back(cat(kWords.at(field), " from ", describe_column(*column)));
    }
    return join(parts) + (layout_.has_port_column(side) || layout_.has_other_cables ? "" : ", and no port");
}

void CableTable::refuse_doubtful_gaps() {
    for (const Merging& merging : merging_) {
        if (merging.first_gap == 0 || !merging.repeats) continue;
        draft_.line = merging.first_gap;
        draft_.refuse("an end of this cable has no name, while other rows repeat theirs. ", kFillIn);
    }
    if (unnamed_line_ != 0) {
        draft_.line = unnamed_line_;
        draft_.refuse("this last row has no names, so it may be a cable or totals. ", kFillIn);
    }
}

void CableTable::finish() {
    refuse_doubtful_gaps();
    std::string text = cat(layout_.format, ", with ", counted(cables_, "row"), " of cables. One end: ", describe_end(0),
                           ". The other: ", describe_end(1), ".");
    for (const size_t column : rates_.used())
        text += cat(" Rate from ", describe_column(column), titles_.cells.empty() ? ", if any." : ".");
    if (const size_t rows = rates_.rows_lacking(); rows != 0)
        text += cat(" No rate is planned in ", counted(rows, "row"), ".");
    if (!ids_.empty()) text += cat(" Cable ID from ", describe_column(ids_.front()), ".");
    if (filled_down_ != 0) text += cat(" In ", counted(filled_down_, "row"), ", a name was taken from the row above.");
    Strings omitted;
    for (const auto& [rows, known] : left_out_) {
        omitted.push_back(cat(counted(known.rows, "row"), " ", rows));
        if (known.why.advice.empty()) continue;
        const std::string sentence = cat("left out, from here on: ", omitted.back(), ". ", known.why.advice);
        if (known.why.is_unread) {
            draft_.note_unread(known.first_place, sentence);
        } else {
            draft_.warn(known.first_place, sentence);
        }
    }
    draft_.tell(text, omitted.empty() ? "" : cat(" Left out: ", join(omitted), "."));
    if (cables_ == 0) return;
    CablePlan& plan = draft_.plan;
    plan.bare_ports_are_numbers =
        layout_.bare_ports_are_numbers && (plan.bare_ports_are_numbers || cables_ == plan.cables.size());
    plan.host_ports_count_mlx5 = plan.host_ports_count_mlx5 || layout_.host_ports_count_mlx5;
    plan.has_other_cables = plan.has_other_cables || layout_.has_other_cables;
}

}  // namespace ibkit::fabric::sheet
