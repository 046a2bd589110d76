#pragma once

#include "fabric/formats/plan_draft.h"
#include "fabric/formats/rate_text.h"
#include "fabric/formats/sheet_layout.h"

namespace ibkit::fabric::sheet {

// The columns of a table that give its cables' rates, and those that only look so.
class RateColumns {
  public:
    // `taken` are the columns that hold something else. A table without titles has the rate in its fifth.
    RateColumns(const Titles& titles, const std::vector<size_t>& taken);

    const std::vector<size_t>& used() const { return used_; }
    // Warns once of each other column that says something else about a rate.
    WrittenRate read(const Strings& row, PlanDraft& draft);

  private:
    void check_others(const Strings& row, const WrittenRate& rate, PlanDraft& draft);

    Titles titles_;
    std::vector<size_t> used_;  // one column, or those of width and speed
    std::vector<size_t> others_;
};

}  // namespace ibkit::fabric::sheet
