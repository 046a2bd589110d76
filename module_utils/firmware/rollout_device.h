#pragma once

#include "rdma/identifiers.h"
#include "results/version_row.h"

namespace ibkit::firmware {

using UpdateStatus = VersionStatus;

// A part of the fabric that goes away while a device restarts.
struct FabricPart {
    rdma::Guid node;
    std::vector<uint8_t> ports = {};  // the cables in these ports; with none, the whole node
};

// When a device restarts, earliest first. All but the ordinary ones go alone.
enum class Turn : uint8_t { ordinary, path_of_master, path_of_this_host, unplaced };

// A switch, one end of a cable, or an adapter.
struct RolloutDevice {
    std::string id = {};     // the same in every run, such as a GUID
    std::string name = {};   // as people know it
    std::string model = {};  // PSID or part number; each model has a canary of its own
    std::optional<std::string> current = {}, target = {};
    UpdateStatus status = UpdateStatus::unknown;
    std::string needs = {};    // what activates a written image: reset, reboot, reload or activation
    std::string message = {};  // whole sentences that name the device; due with failed, uncovered and unknown
    // Empty if it was not found on the fabric. It may then be on anybody's path, so it restarts alone, and last.
    std::optional<FabricPart> part = {};
    std::string unit = {};    // devices that share one count as one towards the size of a batch
    std::string holder = {};  // of a cable end: the node that it is plugged into
    size_t count = 1;         // how many devices this one stands for in the result

    // The rollout fills these in.
    Strings cuts = {};         // the hosts that lose a link meanwhile
    Strings barred_cuts = {};  // those of them that may_cut_off does not allow
    bool barred = false;       // waits because of those, or since they cannot be known
    Turn turn = Turn::ordinary;
    int hops = 0;  // from this host

    void fail(std::string why) {
        status = UpdateStatus::failed;
        message = std::move(why);
    }
};

inline bool has_work_left(const RolloutDevice& device) {
    return device.status == UpdateStatus::planned || device.status == UpdateStatus::pending;
}

inline void add_sentence(RolloutDevice& device, const std::string& sentence) {
    device.message = trim(cat(device.message, " ", sentence));
}

using RolloutBatch = std::vector<RolloutDevice*>;

}  // namespace ibkit::firmware
