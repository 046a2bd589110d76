#include "facts/physical_port.h"

#include "rdma/identifiers.h"

namespace ibkit::facts {

// The halves of such a card are in two slots, and have the same function for a port. The system image GUID does not
// tell by itself, since some makers give one to all cards of a host.
std::string physical_port_of(const std::vector<Json>& devices, const Json& device, int port) {
    const auto text = [](const Json& one, const char* key) {
        const Json value = one.value(key, Json());
        return value.is_string() ? value.get<std::string>() : "";
    };
    const auto likeness = [&](const Json& one) {
        const std::string address = text(one, "pci_address");
        return Strings{text(one, "system_image_guid"), text(one, "psid"), address.substr(address.rfind('.') + 1)};
    };
    const auto guid = rdma::Guid::parse(text(device, "node_guid"));
    if (!guid || text(device, "system_image_guid").empty()) return "";
    for (const Json& other : devices) {
        const auto others = rdma::Guid::parse(text(other, "node_guid"));
        if (others && guid->may_share_card_with(*others) && likeness(other) == likeness(device))
            return cat(*others, ":", port);
    }
    return "";
}

}  // namespace ibkit::facts
