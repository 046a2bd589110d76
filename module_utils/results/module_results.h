#pragma once

#include "results/record.h"

// Turns what a module returned into the types. Each function takes the whole result, in which its part may be absent.
// Unlike in a record, other keys are no fault. A value of the wrong kind is one, and throws.
namespace ibkit {

// Each is of the kind `other`, unless the result has `change_kinds`.
Changes read_changes(const Json& result);
Findings read_findings(const Json& result);
Finding read_finding(const Json& item);  // one of those
std::vector<VersionRow> read_versions(const Json& result);
std::vector<CardRow> read_card_rows(const Json& result);
std::vector<InterfaceRow> read_interface_rows(const Json& result);

// The result of ib_fabric, ib_host_check or ib_clusterkit, or ib_perf_plan's `judgement`, as a record's data.
RecordData read_module_result(const Json& result);

Json as_json(const VersionRow& row);
Json as_json(const CardRow& card);
Json as_json(const NotChecked& item);
Json as_json(const SoakFigures& soak);
Json as_json(const InstalledVersions& installed);

}  // namespace ibkit
