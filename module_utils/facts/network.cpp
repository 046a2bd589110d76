#include "facts/network.h"

#include "facts/named.h"
#include "net/links.h"
#include "rdma/interfaces.h"
#include "system/error.h"

namespace ibkit::facts {

void add_network(Task& task, Json& facts) {
    facts["interfaces"] = facts["default_ipv4"] = nullptr;
    try {
        const auto links = net::kernel_links();
        const auto route = links->default_route();
        Json interfaces = Json::array();
        for (const auto& link : links->list()) {
            if (route && route->link_index == link.index)
                facts["default_ipv4"] = {{"address", route->source.text()}, {"interface", link.name}};
            if (!link.is_infiniband) continue;
            interfaces.push_back({{"name", link.name},
                                  {"index", link.index},
                                  {"up", link.up},
                                  {"carrier", link.carrier},
                                  {"mtu", link.mtu},
                                  {"mode", named(rdma::read_ipoib_mode(task.host.files, link.name))},
                                  {"addresses", net::texts_of(link.addresses)}});
        }
        facts["interfaces"] = interfaces;
    } catch (const Error& error) {
        task.warn(cat("Interfaces and addresses are unknown. ", error.what()));
    }
}

}  // namespace ibkit::facts
