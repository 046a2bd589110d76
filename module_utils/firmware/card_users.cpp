#include "firmware/card_users.h"

#include <algorithm>

#include "net/sockets.h"
#include "rdma/kernel_modules.h"

namespace ibkit::firmware {

Strings busy_interfaces(const rdma::Card& card, net::Links& links) {
    Strings busy;
    if (card.interfaces.empty()) return busy;
    for (const auto& link : links.list()) {
        const bool in_use =
            !link.addresses.empty() || link.has_ipv6_address || link.has_master || (link.up && !link.is_infiniband);
        if (in_use && has_item(card.interfaces, link.name)) busy.push_back(link.name);
    }
    return busy;
}

Strings find_card_users(const Host& host, const rdma::Card& card, net::Links& links) {
    Strings users;
    if (card.is_nvlink_bridge) users.emplace_back("the GPUs' NVLink");
    Strings interfaces = card.interfaces;
    for (const auto& function : card.functions) {
        if (rdma::is_passed_through(host.files, function)) users.push_back(cat("the guest that holds ", function));
        for (const auto& vf : rdma::read_vfs(host.files, function)) {
            if (vf.is_passed_through()) users.push_back(cat("the guest that holds ", vf.address));
            if (vf.in_container) users.push_back(cat("the container that holds ", vf.address));
            interfaces.insert(interfaces.end(), vf.interfaces.begin(), vf.interfaces.end());
        }
    }
    const auto sessions = net::addresses_of_ssh_sessions(host.files);
    const auto connections = net::addresses_of_connections(host.files);
    for (const auto& link : interfaces.empty() ? std::vector<net::Link>() : links.list()) {
        if (!has_item(interfaces, link.name)) continue;
        // What runs over a bond, a VLAN or IPv6 cannot be told from here.
        if (link.has_master || link.has_ipv6_address || (link.up && !link.is_infiniband))
            add_once(users, "the interface " + link.name);
        for (const auto& address : link.addresses) {
            if (has_item(sessions, address.ip)) {
                add_once(users, "an ssh session on " + link.name);
            } else if (has_item(connections, address.ip)) {
                add_once(users, "TCP connections on " + link.name);
            }
        }
    }
    for (const char* module :
         {"ib_uverbs", "ko2iblnd", "rpcrdma", "nvme_rdma", "nvmet_rdma", "ib_iser", "ib_srp", "beegfs", "mmfslinux"}) {
        if (rdma::count_module_users(host.files, module) > 0) users.push_back(cat("users of ", module));
    }
    return users;
}

}  // namespace ibkit::firmware
