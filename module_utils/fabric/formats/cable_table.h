#pragma once

#include <map>
#include <unordered_map>

#include "fabric/formats/rate_columns.h"

namespace ibkit::fabric::sheet {

// Turns the rows of one table into cables, and passes over what else a sheet has between them.
class CableTable {
  public:
    CableTable(PlanDraft& draft, Layout layout, const Titles& titles);

    // Whether both ends are filled in. Such a row need not be tried as the titles of another table.
    bool is_whole_cable(const Strings& row) const;
    bool repeats_titles(const Strings& row) const;
    // `ended` is whether a line end follows the row.
    void read_row(const Strings& row, bool ended);
    // Says how the table was read.
    void finish();

  private:
    struct LeftOut {
        size_t rows = 0;
        std::string first_place;
        Omission why;
    };

    // Of a column of names. One that repeats names is not merged, so a gap in it may be a slip.
    struct Merging {
        uint32_t first_gap = 0;
        bool repeats = false, above_is_written = false;
    };

    std::vector<size_t> taken_columns() const;
    CableCells cells_of(const Strings& row) const;
    std::optional<Omission> omission_of(const Strings& row, const CableCells& cells, bool ended) const;
    void refuse_repeated_titles() const;
    bool is_comment(const Strings& row) const;
    bool has_failed_lookup(const EndCells& end) const;
    bool has_cable_elsewhere(const Strings& row) const;
    void refuse_if_cut(const Strings& row, bool ended) const;
    bool is_spare(const EndCells& end, size_t side) const;
    bool fill_down(EndCells& end, size_t side);
    void refuse_doubtful_gaps();
    void leave_out(const Omission& omission);
    void add_cable(const Strings& row, const CableCells& cells);
    PlannedEnd read_end(const EndCells& cells, size_t side);
    void number_unnamed_port(PlannedEnd& end, const PlannedEnd& far, size_t side);
    std::string checked_note(const std::string& cell);
    std::string describe_column(size_t column) const;
    std::string describe_end(size_t side) const;

    PlanDraft& draft_;
    Layout layout_;
    Titles titles_;
    std::vector<size_t> ids_;  // the first that is filled in counts
    RateColumns rates_;

    CableCells above_;  // what a merged cell would continue
    std::array<Merging, 2> merging_;
    size_t cables_ = 0, filled_down_ = 0;
    uint32_t unnamed_line_ = 0;  // of the last cable, if it is the first to have neither name
    bool warned_of_bytes_ = false;
    std::map<std::string_view, LeftOut> left_out_;
    std::unordered_map<std::string, size_t> host_ports_;  // by host: how many; by host and far end: which
};

}  // namespace ibkit::fabric::sheet
