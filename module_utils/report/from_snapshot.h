#pragma once

#include "fabric/names.h"
#include "report/report.h"

namespace ibkit::report {

// Adds what the scan's record has no room for: the map, all findings, and the switches' firmware. The hosts' ports and
// findings get their place on that map. Throws, and adds nothing, unless `text` is the snapshot of the report's scan.
void add_snapshot(Report& report, std::string_view text, const std::string& file, const fabric::NameMap& names,
                  const ScanSummary& scan);
// Adds only the snapshot's findings, as those of fabric 1.
void add_stored_findings(Report& report, std::string_view snapshot);
// Gives the findings that a scan's result has cut all their ends, as far as `snapshot` has the same findings.
void complete_findings(Findings& findings, std::string_view snapshot);
// After the last snapshot: gives the other findings their fabric, where the names of their places tell it.
void place_on_fabrics(Report& report);

}  // namespace ibkit::report
