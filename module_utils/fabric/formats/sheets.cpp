#include "fabric/formats/sheets.h"

#include "fabric/formats/cable_table.h"
#include "fabric/formats/file_reader.h"
#include "fabric/formats/p2p_lookups.h"
#include "fabric/formats/stray_rows.h"

namespace ibkit::fabric {
namespace sheet {
namespace {

constexpr std::string_view kSheetMark = "#sheet:";
constexpr std::string_view kWithheldMark = "#sheet withheld:";  // and the sheet's StrayLines
constexpr size_t kMostTitleLines = 200;
constexpr size_t kMostTables = 10'000;

// A title may have line breaks, but a stray quote above the table must not swallow it.
std::string_view first_lines(std::string_view text) {
    text = text.substr(0, 1 << 16);
    size_t end = 0;
    for (int count = 0; count < 20 && end != text.size(); ++count)
        end = std::min(text.find('\n', end), text.size() - 1) + 1;
    return text.substr(0, end);
}

// Spares most rows the trial of each format. A title has no number but that of its end, as in "Port 2".
bool may_be_title(const std::string& cell) {
    const std::string key = key_of(cell);
    return !key.empty() && key.find_first_of("03456789") == std::string::npos;
}

// The first lines of a sheet that look like cables, before any table is found.
struct StrayLines {
    static constexpr uint32_t kNone = UINT32_MAX;
    uint32_t sure = kNone, possible = kNone;
};

std::string stand_in_for(const StrayLines& strays) {
    const auto shown = [](uint32_t line) { return line == StrayLines::kNone ? "-" : cat(line); };
    return cat(kWithheldMark, " ", shown(strays.sure), " ", shown(strays.possible));
}

std::optional<StrayLines> read_stand_in(std::string_view rows) {
    if (!rows.starts_with(kWithheldMark)) return std::nullopt;
    const Strings numbers = words(rows.substr(kWithheldMark.size()));
    if (numbers.size() != 2) return std::nullopt;
    const auto line = [](const std::string& text) { return parse_integer<uint32_t>(text).value_or(StrayLines::kNone); };
    return StrayLines{line(numbers[0]), line(numbers[1])};
}

class SheetReader {
  public:
    explicit SheetReader(const std::string& file) : draft_{.plan = {.file = file}} {}

    std::optional<TopologyFile> read(std::string_view text) {
        const bool workbook = is_workbook_text(text);
        if (workbook) {
            read_workbook(text);
        } else {
            read_sheet(text, true);
        }
        if (!draft_.plan.cables.empty()) {
            lookups_.apply();
            TopologyFile file = draft_.finish();
            if (workbook) file.unused_sheets = std::move(unused_);
            return file;
        }
        if (workbook) {
            throw Error(draft_.plan.file,
                        " has no sheet with cables. Title a sheet's columns node,port,peer,peer_port. ",
                        some_of(draft_.read_as, 4, " "));
        }
        if (tables_ == 0) return std::nullopt;
        draft_.refuse("the list ends before its first cable. The file may be cut short. ", draft_.read_as.front());
    }

  private:
    void read_workbook(std::string_view text) {
        draft_.plan.sheets.clear();
        const bool only_sheet = !contains(text, cat("\n", kSheetMark));
        while (!text.empty()) {
            const size_t next = text.find(cat("\n", kSheetMark));
            std::string_view rows = text.substr(0, next == std::string_view::npos ? next : next + 1);
            text.remove_prefix(rows.size());
            const std::string name = trim(take_line(rows).substr(kSheetMark.size(), kLongestCell));
            draft_.sheet = static_cast<uint32_t>(draft_.plan.sheets.size());
            draft_.plan.sheets.push_back(name.empty() ? cat(draft_.sheet + 1) : name);
            if (draft_.sheet == kMostTables) refuse_size();
            if (!read_sheet(rows, only_sheet)) {
                draft_.read_as.push_back(cat("Sheet ", excerpt(name), " has no table of cables, and was left out."));
            }
        }
    }

    [[noreturn]] void refuse_size() const {
        throw Error(draft_.plan.file, " has more than ", kMostTables, " sheets or tables. Join some.");
    }

    // Among other sheets, one without titles may as well be a cover with "Racks, 4, Switches, 12".
    bool read_sheet(std::string_view text, bool may_lack_titles) {
        StrayLines strays = read_stand_in(text).value_or(StrayLines());
        const bool found = find_table(text, strays) || (may_lack_titles && find_untitled_table(text, strays));
        report(strays, found ? draft_.line : StrayLines::kNone);
        if (!found) {
            unused_.push_back({draft_.plan.sheets.size(), stand_in_for(strays)});
            return false;
        }
        while (!text.empty()) read_row(text);
        finish_table();
        return true;
    }

    void report(const StrayLines& strays, uint32_t table_line) {
        constexpr std::string_view kLeftOut =
            " a cable, but has no titles above it that are known, so it and the rows like it were left out. Title "
            "their columns node,port,peer,peer_port.";
        const auto place = [&](uint32_t line) { return draft_.plan.place_of({.line = line, .sheet = draft_.sheet}); };
        if (strays.sure < table_line) {
            draft_.note_unread(place(strays.sure), "this looks like", kLeftOut);
        } else if (strays.possible < table_line) {
            draft_.warn(place(strays.possible), "this may be", kLeftOut);
        }
    }

    // Leaves `text` at the row below the titles.
    bool find_table(std::string_view& text, StrayLines& strays) {
        std::string_view rest = text;
        size_t tried = 0;
        for (draft_.line = 1; !rest.empty() && tried < kMostTitleLines; ++draft_.line, take_line(rest)) {
            if (rest[std::min(rest.find_first_not_of(",; "), rest.size() - 1)] == '\n') continue;
            ++tried;
            const std::string_view window = first_lines(rest);
            for (const char separator : kSeparators) {
                std::string_view after = window;
                const Strings row = take_row(after, separator).value_or(Strings());
                if (start_table(row, separator)) {
                    text = rest;
                    take_counted_row(text);
                    return true;
                }
                if (draft_.line < strays.sure && is_surely_cable(row)) strays.sure = draft_.line;
                if (draft_.line < strays.possible && may_be_cable(row)) strays.possible = draft_.line;
            }
        }
        return false;
    }

    // Leaves `text` at the first cable.
    bool find_untitled_table(std::string_view& text, StrayLines& strays) {
        uint32_t skipped = strays.sure;
        for (draft_.line = 1; !text.empty() && draft_.line <= kMostTitleLines; ++draft_.line, take_line(text)) {
            for (const char separator : kSeparators) {
                std::string_view line = text.substr(0, text.find('\n'));
                const Strings row = take_row(line, separator).value_or(Strings());
                if (draft_.line < skipped && starts_as_cable(row)) skipped = draft_.line;
                auto layout = untitled_layout(row);
                if (!layout) continue;
                strays.sure = skipped;
                begin(separator);
                next_line_ = draft_.line;
                cables_.emplace(draft_, std::move(*layout), Titles(Strings()));
                return true;
            }
        }
        return false;
    }

    bool start_table(const Strings& row, char separator) {
        if (std::ranges::count_if(row, may_be_title) < 2) return false;
        const Titles titles(row);
        for (const auto format : {netbox_layout, ndt_layout, p2p_layout, guessed_layout}) {
            auto layout = format(titles);
            if (!layout) continue;
            begin(separator);
            cables_.emplace(draft_, std::move(*layout), titles);
            return true;
        }
        auto lookup = lookups_.table_for(titles);
        if (!lookup) return false;
        begin(separator);
        lookup_ = std::move(lookup);
        return true;
    }

    void begin(char separator) {
        finish_table();
        if (++tables_ > kMostTables) refuse_size();
        separator_ = separator;
    }

    void finish_table() {
        if (cables_) cables_->finish();
        if (lookup_) draft_.tell(lookup_->format, ".");
        cables_.reset();
        lookup_.reset();
    }

    // From the line that the draft is at.
    Strings take_counted_row(std::string_view& text) {
        const std::string_view before = text;
        auto row = take_row(text, separator_);
        if (!row) draft_.refuse("a quote opens here and is never closed. The file may be cut short.");
        raw_ = before.substr(0, before.size() - text.size());
        next_line_ = draft_.line + static_cast<uint32_t>(std::ranges::count(raw_, '\n'));
        return std::move(*row);
    }

    void read_row(std::string_view& text) {
        draft_.line = next_line_;
        const Strings row = take_counted_row(text);
        const bool known = cables_ && (cables_->is_whole_cable(row) || cables_->repeats_titles(row));
        if (!known && starts_another_table()) return;
        if (cables_) cables_->read_row(row, raw_.ends_with('\n'));
        if (lookup_ && !row[0].starts_with('#')) lookup_->read_row(row);
    }

    // Files that were joined each have their own titles and separator.
    bool starts_another_table() {
        return std::ranges::any_of(kSeparators, [&](char separator) {
            std::string_view line = raw_;
            return contains(line, {&separator, 1}) &&
                   start_table(take_row(line, separator).value_or(Strings()), separator);
        });
    }

    PlanDraft draft_;
    P2pLookups lookups_{draft_};
    std::optional<CableTable> cables_;  // the table that is being read: this or the next
    std::optional<P2pLookups::Table> lookup_;
    std::vector<UnusedSheet> unused_;
    size_t tables_ = 0;
    char separator_ = ',';
    std::string_view raw_;  // the last row
    uint32_t next_line_ = 0;
};

}  // namespace
}  // namespace sheet

bool is_workbook_text(std::string_view text) { return text.starts_with(sheet::kSheetMark); }

std::optional<TopologyFile> parse_sheets(std::string_view text, const std::string& file) {
    return sheet::SheetReader(file).read(text);
}

}  // namespace ibkit::fabric
