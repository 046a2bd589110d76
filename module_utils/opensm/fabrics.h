#pragma once

#include "opensm/status.h"

// Which fabrics this host serves, from which port, and with which subnet prefix.
namespace ibkit::opensm {

struct LeftAlone {
    LocalPort port;
    std::optional<SeenManager> master;
};

struct Choice {
    std::vector<Assignment> served;  // the first has opensm.conf
    std::vector<LeftAlone> left_alone;
    std::vector<Guid> managed_by_others;  // all ports on the fabrics that have a foreign master
    Strings warnings;
};

// Discovers the fabric at a port, by directed routes. Throws Error if it cannot.
using Look = std::function<View(const LocalPort& port, bool is_configured)>;

// The named ports, or else one port on each fabric that is not another manager's. A port that is configured stays so.
// Without `look`, no further fabric is added.
Choice choose_fabrics(const Host& host, const Setup& setup, const Settings& settings, const Supervision& supervision,
                      const Look& look);

}  // namespace ibkit::opensm
