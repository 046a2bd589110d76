#pragma once

#include "results/change.h"

namespace ibkit {

enum class VersionKind : uint8_t {
    kernel,
    driver,
    mft,
    hpcx,
    ufm_telemetry,
    adapter,
    unmanaged_switch,
    cable,
    managed_switch,
};
constexpr auto names_of(VersionKind /*type*/) {
    return std::array{"kernel",  "driver", "mft",   "hpcx",          "ufm_telemetry",
                      "adapter", "switch", "cable", "managed_switch"};
}

enum class VersionStatus : uint8_t {
    current,    // runs its target already
    planned,    // its image has yet to be written; in check mode, whatever a real run would change
    updated,    // runs its target since this run
    pending,    // its image is written, but not yet active
    uncovered,  // no image is for it
    failed,
    waiting,  // the rollout stopped before it
    unknown,  // could not be read, and was not asked for by name
};
constexpr auto names_of(VersionStatus /*type*/) {
    return std::array{"current", "planned", "updated", "pending", "uncovered", "failed", "waiting", "unknown"};
}

// What makes a new version the one that runs.
enum class Needs : uint8_t { nothing, reload, reset, reboot, activation };
constexpr auto names_of(Needs /*type*/) { return std::array{"", "reload", "reset", "reboot", "activation"}; }

// One piece of software or firmware. docs/report.md describes the fields.
struct VersionRow {
    VersionKind kind = VersionKind::driver;
    std::string name = {};
    std::string model = {};
    std::optional<std::string> current = {}, target = {};
    VersionStatus status = VersionStatus::current;
    Needs needs = Needs::nothing;
    Strings cuts = {};  // the hosts that lose a link meanwhile
    std::string message = {};
    size_t count = 1;  // of devices: on a large fabric, alike ones share a row
};

// ib_hca_fw gives the first five. The others say why a bring-up left a card outdated, or could not plan for it.
enum class CardStatus : uint8_t { up_to_date, outdated, pending, uncovered, unreadable, failed, waiting, unknown };
constexpr auto names_of(CardStatus /*type*/) {
    return std::array{"up_to_date", "outdated", "pending", "uncovered", "unreadable", "failed", "waiting", "unknown"};
}

// An item of ib_hca_fw's `cards`.
struct CardRow {
    std::string pci_address;
    Strings devices = {};
    CardStatus status = CardStatus::unknown;
    std::optional<std::string> psid = {}, flash_version = {}, running_version = {}, image_version = {};
    std::optional<std::string> error = {};  // why it cannot be read
    std::vector<ChangeKind> actions = {};   // its burn and its reset, if they were done or would be
};

}  // namespace ibkit
