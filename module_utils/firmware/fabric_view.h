#pragma once

#include <functional>
#include <memory>
#include <set>

#include "fabric/device_names.h"
#include "fabric/mad/scanner.h"
#include "fabric/names.h"
#include "firmware/rollout_device.h"

namespace ibkit::firmware {

// How a rollout sees the fabric, and shows what it does.
struct FabricAccess {
    fabric::ScanSettings settings = {};
    std::function<fabric::Topology(const fabric::ScanSettings&)> scan = {};
    fabric::NameMap name_map = {};
    std::set<std::string> excluded = {};        // as Names::keys_of gives them
    std::set<std::string> in_maintenance = {};  // those of them whose links nobody waits for
    Strings must_exist = {};                    // those of the excluded names that may not be absent
    std::chrono::seconds settle_timeout{600};   // with a device that restarts
    std::function<void(const std::string&)> say = [](const std::string&) {};
    std::optional<std::set<std::string>> may_cut_off = {};  // keys of adapters; unset means all

    bool excludes(const Strings& keys) const;
    bool may_be_off(const Strings& keys) const;
    bool may_lose_link(const Strings& keys) const;
    // Throws if a part is not known or the own link is down. Until `calm_by`, it scans again instead.
    fabric::Topology scan_whole(std::chrono::sys_seconds calm_by) const;
};

// The fabric as one scan saw it.
class FabricView {
    std::shared_ptr<const fabric::Topology> scanned_;
    std::multimap<rdma::Guid, uint32_t> nodes_;

  public:
    FabricView(const FabricAccess& access, fabric::Topology scanned);

    const FabricAccess& access;
    const fabric::Topology& topology;
    const fabric::Names names;
    const fabric::ScanSettings& settings = access.settings;
    const std::chrono::seconds settle_timeout = access.settle_timeout;

    void say(const std::string& line) const { access.say(line); }
    // Empty also if two nodes claim the GUID.
    std::optional<uint32_t> find(rdma::Guid node) const;
    // The ports of a part that have a cable with a link.
    std::vector<fabric::PortRef> linked_ports(const FabricPart& part) const;
    // A plug is excluded together with whatever its cable leads to.
    bool is_excluded(const FabricPart& part) const;
    // The nodes, and `others`.
    fabric::KnownDevices known_devices(const Strings& others) const;
    // Throws, since a misspelt exclusion would leave its device open to a burn.
    void require_excluded(const Strings& others) const;
    // Whether a subnet manager has brought this host's port up.
    bool is_routed() const;

    // A host whose own link is down sees an empty fabric.
    FabricView rescanned() const;
    // Scans at least once, and then until the answer is yes or the time is up.
    bool watch(std::chrono::seconds limit, const std::function<bool(const FabricView&)>& condition) const;
};

// The one switch that goes by this host name, with or without its domain.
std::optional<FabricPart> find_switch(const FabricView& fabric, const std::string& host_name);

}  // namespace ibkit::firmware
