#pragma once

#include <map>

#include "fabric/topology.h"
#include "results/enum_names.h"

// Each link's past, as the file `history` keeps it. Times are seconds since 1970.
namespace ibkit::fabric {

inline constexpr uint32_t kDaySeconds = 86'400;
inline constexpr uint32_t kFlapDays = 30;  // for which a flap is held against its cable

// These bound the file.
inline constexpr size_t kMostLinkEvents = 16;
inline constexpr size_t kLongestSerial = 20;

// The first three have a count. The others give the link a fresh start.
enum class LinkEventKind : uint8_t { flap, restart, errors, replaced, recabled, mended };
constexpr auto names_of(LinkEventKind /*type*/) {
    return std::array{"flap", "restart", "errors", "replaced", "recabled", "mended"};
}
inline constexpr size_t kCountedKinds = 3;

// What the scans of one day found of one kind.
struct LinkEvent {
    LinkEventKind kind = LinkEventKind::flap;
    uint16_t scans = 0;
    uint32_t at = 0;          // of the last of those
    uint32_t count = 0;       // downs, or errors
    std::string serial = {};  // of the part that was replaced

    bool is_fresh_start() const { return static_cast<size_t>(kind) >= kCountedKinds; }
    bool is_recent(uint32_t now) const { return uint64_t{at} + uint64_t{kFlapDays} * kDaySeconds > now; }
};

using PortId = std::pair<Guid, uint8_t>;  // the GUID is the node's

// A port's counters at the last scan.
struct PortReading {
    uint16_t form = 0;  // 0 if they were not read. Only readings of one form can be compared
    uint32_t downs = 0;
    uint64_t errors = 0;  // the sum of those that a bad cable causes
};

struct KeptEnd {
    PortId port;
    PortReading reading = {};
    std::string serial = {};  // the last that was read
};

struct LinkHistory {
    std::array<KeptEnd, 2> ends;  // a switch's first, and of two of a kind the lower GUID
    uint32_t seen_at = 0;
    uint32_t boot = 0;                                // a digest of the host's last known boot ID; 0 if there is none
    bool was_away = false;                            // at the last scan, an end was off, starting or in maintenance
    std::array<uint32_t, kCountedKinds> folded = {};  // the counts of the events that had to make room
    std::vector<LinkEvent> events = {};               // the oldest first

    // Joins it to that day's event of its kind. Folds another if there is no room.
    void add(LinkEvent event);
};

struct History {
    uint32_t started_at = 0, scanned_at = 0;
    std::map<PortId, LinkHistory> links;  // by their first end
};

// FNV-1a.
uint32_t digest_of(std::string_view bytes);
// As the history keeps it: one short word.
std::string kept_serial(std::string_view serial);

}  // namespace ibkit::fabric
