#pragma once

#include <set>

#include "performance/verdict.h"

namespace ibkit::performance {

// Lays the bad readings on their causes, the simplest first. Each step takes those that it explains.
class Inquiry {
  public:
    explicit Inquiry(Verdict& verdict);

    // In inquiry_groups.cpp: one cause for many ports.
    void name_slow_rails();
    void name_most_hosts();
    void name_pairs_at_the_floor();
    void name_switches();
    void name_hosts();
    // In inquiry.cpp.
    void name_confirmed_parts();
    // In inquiry_rest.cpp: what has no culprit.
    void name_open_cases();
    void name_slow_pairs();
    void name_the_rest();

  private:
    bool is_unsolved(const Reading* one) const { return unsolved_[one - analysis_.readings.data()]; }
    void solve(const Readings& readings);
    Readings unsolved_doubts(Part way) const;
    Readings unsolved_readings() const;
    // It has no finding yet, and is confirmed, or has more against it than bad tests with one partner.
    bool is_ailing(size_t port) const;
    Ports ailing_among(const Ports& ports) const;
    bool do_other_ports_ail(const Ports& ports) const;
    bool is_matter_of_leaves(const Ports& ailing, const Ports& all) const;
    Readings take_group(const Ports& ports);
    bool is_slow_switch(Part part, const Readings& readings) const;

    // Whether so many tests were slow on cables that did well later, that packets may not follow the tables.
    bool doubts_tables(Part part) const;
    Strings scan_messages(Part part) const;
    // Without a `reason`, all else on the readings' paths is cleared.
    void blame(Part part, const Readings& readings, const char* reason = nullptr);
    std::vector<Part> suspects_in(const Readings& readings) const;
    std::string list_suspects(const Readings& readings) const;
    void suspect_ports(const Readings& readings);
    bool blame_by_exclusion(const Readings& readings);

    // By round and uplinks: how many tests were slow enough to have shared a cable.
    using UplinkUsers = std::map<std::pair<size_t, Part>, double>;
    // Whether it may have shared a cable that no table shows.
    bool may_have_met(const Reading& one) const;
    bool is_share_of_an_uplink(const Reading& one, const UplinkUsers& users) const;

    Verdict& verdict_;
    const Analysis& analysis_;
    const Testbed& bed_;
    std::vector<bool> unsolved_;  // by reading
    std::set<const Network*> restless_;
};

bool all_failed(const Readings& readings);

}  // namespace ibkit::performance
