#pragma once

#include <map>
#include <set>

#include "ansible/json.h"

// What one step of an upgrade leaves for the next. See upgrade.h.
namespace ibkit::bringup {

enum class UpgradePhase : uint8_t {
    waiting,   // in service
    draining,  // its drain tasks are to be asked, or asked again
    ready,     // drained, and without jobs
    changed,   // and yet to pass its check
    passed,    // and yet to be resumed
    over,      // done, or failed
};

// A host of the window.
struct UpgradeHost {
    std::string name;
    UpgradePhase phase = UpgradePhase::waiting;
    std::map<std::string, std::vector<int>> kinds = {};  // as in RolloutEntry
    bool needs_change = true;                            // otherwise only its check and its resume are left
    bool is_busy = false;                                // when it was last looked at or asked
    bool has_had_its_try = false;                        // so the next window need not wait for it
    size_t tries = 0;                                    // in which it stayed busy for as long as it was given
    long asked_at = -1;                                  // `pauses` when its drain tasks last ran
    long drained_at = 0;                                 // `waited` then
    size_t checks = 0;                                   // that it has failed
};

struct UpgradeState {
    size_t limit = 1;
    std::set<std::string> held = {};        // the hosts that count against the limit
    std::set<std::string> unfinished = {};  // those of them whose change has begun, and that have not passed
    std::set<std::string> set_aside = {};   // unfinished ones that infiniband_replace_canary lets the others pass
    std::set<std::string> managers = {}, masters = {};    // of the subnet managers that are yet to pass
    std::map<std::string, std::vector<int>> proven = {};  // by kind: the lowest rank that has passed
    std::map<std::string, size_t> candidates = {};        // by kind: the hosts that could spare a manager being canary
    std::vector<UpgradeHost> window = {};
    size_t passes = 0, turns = 0;
    long waited = 0, pauses = 0;  // for busy hosts, in seconds and in number
    Strings peer = {};            // the addresses of the last host that passed
    bool owes_scan = false;
    std::string listed = {};  // what the manager host's list has
};

}  // namespace ibkit::bringup
