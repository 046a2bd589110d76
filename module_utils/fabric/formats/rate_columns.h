#pragma once

#include "fabric/formats/plan_draft.h"
#include "fabric/formats/rate_text.h"
#include "fabric/formats/sheet_layout.h"

namespace ibkit::fabric::sheet {

// The columns of a table that give its cables' rates, and those that only look so.
class RateColumns {
  public:
    // `taken` are the columns that hold something else. A table without titles has the rate in its fifth.
    // With `has_other_cables`, a rate that InfiniBand does not have counts as none.
    RateColumns(const Titles& titles, const std::vector<size_t>& taken, bool has_other_cables);

    const std::vector<size_t>& used() const { return used_; }
    // How many rows had no rate, if any had something written.
    size_t rows_lacking() const { return any_written_ ? lacking_ : 0; }
    // Warns once of each other column that says something else about a rate.
    WrittenRate read(const Strings& row, PlanDraft& draft);

  private:
    void check_others(const Strings& row, const WrittenRate& rate, PlanDraft& draft);

    Titles titles_;
    std::vector<size_t> used_;  // one column, or those of width and speed
    std::vector<size_t> others_;
    bool has_other_cables_;
    bool any_written_ = false;
    size_t lacking_ = 0;
};

}  // namespace ibkit::fabric::sheet
