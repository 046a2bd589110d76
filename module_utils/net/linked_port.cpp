#include "net/linked_port.h"

#include "rdma/cards.h"
#include "system/error.h"
#include "system/wait.h"

namespace ibkit::net {
namespace {

struct Candidate {
    Link link;
    bool is_linked = false;  // physically: IPoIB has no carrier before a subnet manager runs
};

// In the kernel's order of interfaces.
std::vector<Candidate> read_candidates(const Files& files, Links& links, const Strings& exclude) {
    const auto devices = rdma::read_devices(files, exclude);
    std::vector<Candidate> found;
    for (const auto& link : links.list()) {
        for (const auto& device : devices) {
            for (const auto& port : device.ports) {
                if (port.is_cluster_port && port.interface == link.name)
                    found.push_back({link, port.physical_state == "linkup"});
            }
        }
    }
    return found;
}

bool has_infiniband_card(const Files& files, const Strings& exclude) {
    const auto devices = rdma::read_devices(files, exclude);
    return std::ranges::any_of(rdma::read_cards(files, devices), [&](const rdma::Card& card) {
        return rdma::may_have_infiniband(files, card, devices, exclude);
    });
}

}  // namespace

bool holds_any(const Link& link, const Addresses& addresses, const std::map<std::string, Record>& records) {
    const auto record = records.find(link.name);
    return std::ranges::any_of(addresses, [&](const Address& wanted) {
        return has_ip(link.addresses, wanted.ip) ||
               (record != records.end() && has_ip(record->second.addresses, wanted.ip));
    });
}

std::optional<std::string> choose_linked_port(const Files& files, Links& links, const InterfaceRequest& request,
                                              const Addresses& addresses, const std::map<std::string, Record>& records,
                                              const Strings& exclude, std::chrono::seconds wait) {
    // An address must not move because a cable is out, or another has been plugged in.
    const auto has_address = [&](const Candidate& port) { return holds_any(port.link, addresses, records); };
    auto ports = read_candidates(files, links, exclude);
    if (ports.empty() && !has_infiniband_card(files, exclude)) return std::nullopt;
    // After the driver has been loaded, a later port may get its link first.
    wait_until(wait, [&] {
        ports = read_candidates(files, links, exclude);
        return std::ranges::any_of(ports, has_address) || (!ports.empty() && ports.front().is_linked);
    });
    if (ports.empty()) {
        throw MissingPrerequisite(request.text(), ": this host has no InfiniBand interface. ",
                                  "Check that the driver and ib_ipoib are loaded.");
    }
    auto chosen = std::ranges::find_if(ports, has_address);
    if (chosen == ports.end()) chosen = std::ranges::find_if(ports, &Candidate::is_linked);
    if (chosen != ports.end()) return chosen->link.name;
    if (ports.size() == 1) return ports.front().link.name;
    Strings names;
    for (const auto& port : ports) names.push_back(port.link.name);
    throw Error(request.text(), ": none of ", join(names), " has a link. Plug in the cable, or name the port.");
}

}  // namespace ibkit::net
