#pragma once

#include "firmware/fabric_view.h"
#include "system/host.h"

// Running NVIDIA's tools on other devices of the fabric.
namespace ibkit::firmware {

// How long to look whether a restart happens although its command failed.
inline constexpr std::chrono::seconds kTimeoutAfterRefusal{60};

// Throws unless a subnet manager has given out the LIDs by which the tools go.
void require_routes(const FabricView& fabric);
// Whether the tools are made for this node: NVIDIA's, and not a part of a switch.
bool takes_firmware_tools(const fabric::Node& node);
// The tools' name for a node, such as lid-0x000c,mlx5_0,1. A LID may change, so ask right before each use.
std::optional<std::string> in_band_name(const FabricView& fabric, rdma::Guid node);
// Of each switch that answers, by node: whether it has a management processor, which owns its firmware.
std::map<uint32_t, bool> ask_which_are_managed(const FabricView& fabric);

// Commands for the nodes of a fabric. Nodes work side by side, and each takes its commands one by one.
class NodeCommands {
  public:
    using Make = std::function<Command(const std::string& in_band_name)>;
    using Handle = std::function<void(const Output&)>;

    NodeCommands(const Host& host, const FabricView& fabric) : host_(host), fabric_(fabric) {}

    // The command for a node that cannot be reached fails without being run.
    void add(rdma::Guid node, const Make& make, Handle handle);

    // For commands that only read.
    void run();
    // For those that must not be cut short. They go on if this process is killed.
    void run_detached();
    // The same, all one by one, in the order in which the nodes were added.
    void run_detached_in_order();

  private:
    struct Script {
        std::vector<Command> commands;
        std::vector<Handle> handlers;
    };
    std::string carry_out(const Script& script) const;
    static void hand_over(const Script& script, const std::string& packed);

    const Host& host_;
    const FabricView& fabric_;
    std::vector<Script> scripts_;
    std::map<rdma::Guid, size_t> positions_;
};

}  // namespace ibkit::firmware
