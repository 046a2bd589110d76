#pragma once

#include "firmware/linkx.h"
#include "firmware/part_pattern.h"
#include "firmware/rollout.h"

namespace ibkit::firmware {

struct CableRequest {
    std::string image;  // its path
    Version version;
    PartPattern part_number;
    bool by_device = false;  // all plugs of a switch count as one, and neighbours share a command
    bool allow_downgrade = false;
    std::chrono::seconds time_limit{900};  // of each plug
};

// Each end of a cable has firmware of its own, and is reached through the switch or adapter that it is plugged into.
class CableUpdater : public DeviceUpdater {
  public:
    CableUpdater(const Host& host, CableRequest request) : host_(host), request_(std::move(request)) {}

    std::vector<RolloutDevice> read_devices(const FabricView& fabric) override;
    void write(const RolloutBatch& batch, const FabricView& fabric) override;
    void restart(const RolloutBatch& batch, const FabricView& fabric) override;

  private:
    struct Plug {
        rdma::Guid node;
        int cage = 1;
        std::string port;  // for mstlink; empty in an adapter
        // As last read.
        std::optional<std::string> part_number = {}, version = {};
        std::optional<PlugSlots> slots = {};
        std::string error = {};
    };
    struct Neighbours {
        rdma::Guid node;
        CageRange cages;
        RolloutBatch devices;
    };

    std::vector<RolloutDevice> find_plugs(const FabricView& fabric);
    std::set<std::string> select_part_numbers() const;
    void judge_by_version(RolloutDevice& device) const;
    void judge_by_slots(RolloutDevice& device) const;
    void read_identities(const RolloutBatch& batch, const FabricView& fabric);
    void read_slots(const RolloutBatch& batch, const FabricView& fabric);
    std::vector<Neighbours> group(const RolloutBatch& batch) const;
    void activate(const Neighbours& neighbours, const FabricView& fabric);

    const Host& host_;
    CableRequest request_;
    std::map<std::string, Plug> plugs_;  // by the device's id
};

}  // namespace ibkit::firmware
