#pragma once

#include "results/enum_names.h"

// The table of checks: all that code needs to know of a finding's `check`. checks.yml declares its rows.
namespace ibkit {

// In the order of equally severe findings: causes before their effects.
enum class Area : uint8_t { fabric, hosts, performance, clusterkit, firmware };
constexpr auto names_of(Area /*type*/) {
    return std::array{"fabric", "hosts", "performance", "clusterkit", "firmware"};
}
inline constexpr std::array kAreas{Area::fabric, Area::hosts, Area::performance, Area::clusterkit, Area::firmware};

struct Check {
    enum Trait : uint8_t {
        of_scan = 1,          // ib_fabric makes it, so it can be acknowledged
        ends_are_cables = 2,  // its ends are the two of each cable in turn, not single ports or nodes
        takes_host_out = 4,   // later stages did not see the host
        inside_host = 8,      // it names a port, but that port's cable is not to blame
        blames_host = 16,     // an error is reason to drain the host. A failed ping or route may be another's fault
    };

    std::string_view name;
    std::optional<Area> area;  // without one, that of the stage that found it
    std::string_view title;    // on the page, and in what was not checked
    unsigned traits = 0;

    bool is(Trait trait) const { return (traits & trait) != 0; }
};

// A name that the table lacks, as in a later release's record, gives a check without area or traits, titled `name`.
Check check_named(std::string_view name);
// Findings of one severity are shown in this order.
size_t rank_of_check(std::string_view name);
Strings names_of_checks(Check::Trait trait);

}  // namespace ibkit
