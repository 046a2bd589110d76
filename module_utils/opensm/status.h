#pragma once

#include "fabric/mad/scanner.h"
#include "opensm/opensm.h"

// What the fabric says of its subnet managers, and what OpenSM's log says of its sweeps.
namespace ibkit::opensm {
using fabric::ManagerState;
using fabric::Topology;

struct SeenManager {
    Guid guid;
    uint8_t priority = 0;
    ManagerState state = ManagerState::inactive;
    std::string description;

    // The highest priority wins, then the lowest GUID.
    bool outranks(const SeenManager& other) const {
        return priority != other.priority ? priority > other.priority : guid < other.guid;
    }
    std::string text() const { return cat("'", description, "' (", guid, ", priority ", priority, ")"); }
};

// One fabric, from one of this host's ports.
struct View {
    explicit View(const Topology& topology);

    const SeenManager* manager_at(Guid port) const;
    const SeenManager* master() const;

    std::vector<SeenManager> managers;
    std::vector<Guid> cabled_ports;
    bool own_port_is_active = false;
    Strings unfinished;
    std::vector<Guid> mute_managers;  // ports that say they run one, but do not tell its state
    bool has_silent_nodes = false;
};
// Tries the other key if the first does not get everywhere.
View look_from(const fabric::PortChoice& port, uint64_t m_key, uint64_t other_m_key);

// Throws unless starting the setup's managers takes nothing away. `views` are by instance, and `ours` are the ports
// from which the site's own managers may run.
void check_no_takeover(const Instance& instance, const View& view, const std::vector<Guid>& ours);
void check_ports_are_free(const Host& host, const Setup& setup, const std::vector<View>& views);
void check_no_fabric_is_orphaned(const Host& host, const Setup& setup, const std::vector<View>& views,
                                 const std::vector<Guid>& managed_by_others);

// Why the instance does not do its job yet, if it does not.
std::optional<std::string> fault_of(const Instance& instance, const View& view);
// The standby that ought to be master, while the handover has not happened.
const SeenManager* awaited_master(const View& view);

class Log {
  public:
    // Notes where the log ends now.
    Log(const Files& files, const Instance& instance);

    // True as well if the options keep sweeps out of the log.
    bool has_new_sweep() const;
    std::optional<std::string> routing_engine() const;

  private:
    std::string read_from(off_t start) const;

    const Files& files_;
    std::string path_;
    bool shows_sweeps_;
    off_t end_ = 0;
};

}  // namespace ibkit::opensm
