#include "fabric/formats/rate_columns.h"

#include "fabric/formats/port_cell.h"

namespace ibkit::fabric::sheet {
namespace {

bool is_titled_as_rate(std::string_view key) {
    return key.starts_with("rate") || key.ends_with("rate") || contains(key, "speed") || contains(key, "bandwidth") ||
           contains(key, "gbps");
}

}  // namespace

RateColumns::RateColumns(const Titles& titles, const std::vector<size_t>& taken, bool has_other_cables)
    : titles_(titles), has_other_cables_(has_other_cables) {
    if (titles.keys.empty()) used_ = {4};
    for (size_t column = 0; column < titles.keys.size(); ++column) {
        if (has_item(taken, column)) continue;
        const bool is_rate = is_one_of(titles.keys[column], {"rate", "linkrate", "speed", "linkspeed", "width",
                                                             "linkwidth", "rategbps", "speedgbps", "speedmbps"});
        (is_rate ? used_ : others_).push_back(column);
    }
}

WrittenRate RateColumns::read(const Strings& row, PlanDraft& draft) {
    Strings parts;
    for (const size_t column : used_) {
        const std::string cell = as_typed(cell_at(row, column));
        if (is_formula_error(cell)) draft.refuse("a formula gave ", excerpt(cell), " for the rate. Correct it.");
        const bool is_width = cell_at(titles_.keys, column).ends_with("width") && parse_integer<int>(cell);
        if (!is_blank(cell)) parts.push_back(is_width ? cell + "x" : cell);
    }
    const std::string text = join(parts);
    const auto rate = text.empty() ? WrittenRate{} : parse_rate(text);
    if (!is_utf8(text)) draft.refuse(excerpt(text), kSaveAsUtf8);
    if (!rate && !has_other_cables_) {
        draft.refuse("the rate is ", excerpt(text),
                     ", but must be that of one link, such as 4xHDR, HDR100, NDR 400G or 200G, or empty.");
    }
    any_written_ = any_written_ || !text.empty();
    if (text.empty() || !rate) ++lacking_;
    if (rate) check_others(row, *rate, draft);
    return rate.value_or(WrittenRate{});
}

void RateColumns::check_others(const Strings& row, const WrittenRate& rate, PlanDraft& draft) {
    std::erase_if(others_, [&](size_t column) {
        const std::string& cell = cell_at(row, column);
        if (is_blank(cell) || (!is_titled_as_rate(titles_.keys[column]) && !looks_like_rate(cell))) return false;
        if (const auto other = parse_rate(cell); other && rate.is_repeated_by(*other)) return false;
        draft.warn(draft.place(), "column ", column + 1, ", ", excerpt(titles_.cells[column]), ", has ", excerpt(cell),
                   ", which looks like a rate but is not used. ",
                   used_.empty() ? "To have the links checked against it, title it Rate."
                                 : cat("The rates are from column ", used_.front() + 1, "."));
        return true;
    });
}

}  // namespace ibkit::fabric::sheet
