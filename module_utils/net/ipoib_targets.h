#pragma once

#include "net/ipoib_request.h"
#include "net/managers.h"

// From the requests to the interfaces of this host that they mean.
namespace ibkit::net {

struct IpoibSettings {
    std::vector<InterfaceRequest> requests;
    std::string backend = "auto";
    std::optional<Ip> base_address = {};
    bool source_routing = false;
    std::chrono::seconds wait{0};  // for an interface to appear
    Strings exclude = {};          // the devices that `first_linked` passes over
};

struct Target {
    Interface interface;
    const Backend* backend = nullptr;    // none if the interface is to be absent
    std::optional<size_t> request = {};  // none for a bond's members, past and present
};

class ConnectedModeUnavailable : public MissingPrerequisite {
  public:
    using MissingPrerequisite::MissingPrerequisite;
    const char* kind() const override { return "connected_mode"; }
};

// The addresses of each request. This needs no interface, so it works before the driver is installed.
std::vector<Addresses> resolve_all_addresses(const IpoibSettings& settings, Links& links);

// In the order of work: what goes, then ports, partitions and bonds. Throws on anything that this host cannot do.
std::vector<Target> resolve_targets(const Host& host, Links& links, const Managers& managers,
                                    const IpoibSettings& settings, const std::vector<Addresses>& addresses);

}  // namespace ibkit::net
