#pragma once

#include "report/stored_report.h"

// A finding that a run lacks is mended only if that run has looked for it, as closely as the run that found it.
namespace ibkit::report {

// What the run of `report` went by when it made this finding. It is stored with a finding that is not checked again.
Json basis_of(StoredReport& report, const Json& finding);
// Whether it is a scan's, and so told by its places. Whether it also has a host depends on what the scan was given.
bool is_of_scan(const Json& finding);

class Rechecked {
  public:
    explicit Rechecked(StoredReport& now);

    // For a finding that the report lacks at `place`, which is empty if the finding is not told by its places.
    bool is_mended(const Json& finding, const Json& basis, const Sites& place);

  private:
    bool scan_has_looked(const Json& finding, const Json& basis, const Sites& place);
    bool place_is_in_view(const Json& finding, const Sites& place);
    bool has_read_again(const std::string& check, const Json& basis, const Sites& place);
    bool is_hidden(const Sites& place) const;
    bool is_measured(const Json& finding);
    bool is_updated(const Json& finding);
    // The items of one of the report's lists whose `keys` start with that host's or device's name.
    std::vector<const Json*> items_of(const char* list, std::initializer_list<const char*> keys,
                                      const std::string& name);

    StoredReport& now_;
    std::set<Site> absent_;         // what a finding says is missing, silent or wrongly cabled
    std::set<Site> with_counters_;  // ports with a finding about their counters
    std::set<std::string> lost_hosts_, hosts_without_record_;
    std::map<std::string, std::multimap<std::string, const Json*>> items_;
};

}  // namespace ibkit::report
