#pragma once

#include <map>

#include "fabric/physical/error_rates.h"

namespace ibkit::fabric {

// How often a host's link may go down between two scans. One restart takes it down at the shutdown, and again when the
// driver takes the card over from the firmware.
inline constexpr uint64_t kDownsOfARestart = 2;
// How often an update may take a link down: a host's by a new driver and a reboot, and one between switches by the
// restart of each and of each end of the cable.
inline constexpr uint64_t kDownsOfAnUpdate = 4;
// Where an end is known to have restarted, nobody knows how often.
inline constexpr uint64_t kDownsOfKnownRestarts = 10;
inline constexpr uint64_t kSymbolErrorsOfARestart = 120;

// The last counters that earlier scans read of each port, from which growth counts.
class Baseline {
  public:
    explicit Baseline(const Topology& earlier);

    // Null if there is none that the port's counters can be compared with.
    const RememberedSample* find(const Topology& now, PortRef port) const;
    // Whether either end of the port's cable has counted a link down since, or was reset.
    bool went_down(const Topology& now, PortRef port) const;
    // Where the port's growth counts from. Not all that a switch has counted is of a card that is new on the fabric.
    CounterSample start_of(const Topology& now, PortRef port, const RememberedSample& then) const;
    const EarlierCounts& error_counts() const { return error_counts_; }
    // Whose growth needs no later verdict, of the ports that a scan has read.
    enum class Settled : uint8_t { none, restarted_hosts, restarted_links, all };
    // Those that the next scan still needs: of ports that `now` did not read, and of those that have counted since and
    // are not `settled`. `now.lost` must be set.
    std::vector<RememberedSample> to_remember(const Topology& now, Settled settled) const;

  private:
    EarlierCounts error_counts_;
    std::map<std::pair<Guid, uint8_t>, std::optional<RememberedSample>> samples_;  // by node and port
};

// Whether the port has a cable between switches, and had the same one then.
bool is_same_trunk(const Topology& now, PortRef port, const RememberedSample& then);

}  // namespace ibkit::fabric
