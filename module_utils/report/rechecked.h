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
    // Null for a check whose finding takes the place of no other.
    std::set<Site>* sites_hidden_by(const std::string& check);
    bool scan_has_looked(const Json& finding, const Json& basis, const Sites& place);
    bool place_is_in_view(const Json& finding, const Sites& place);
    bool has_read_again(const std::string& check, const Json& basis, const Sites& place);
    bool is_hidden(const Sites& place) const;
    bool is_measured(const Json& finding);
    bool is_updated(const Json& finding, const Json& basis);
    bool hides_rate(const Json& finding) const;

    StoredReport& now_;
    // One finding takes the place of others. These are the sites of each kind that does.
    std::set<Site> absent_;         // what a finding says is missing, silent or wrongly cabled
    std::set<Site> with_counters_;  // ports with a finding about their counters, and switches that have restarted
    std::set<Site> with_errors_, degraded_;
    std::set<std::pair<std::string, std::string>> down_;  // by host and device
    std::set<std::string> lost_hosts_, hosts_without_record_;
};

}  // namespace ibkit::report
