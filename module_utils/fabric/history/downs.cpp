#include "fabric/history/downs.h"

#include "fabric/checks/baseline.h"

namespace ibkit::fabric {
namespace {

struct DownShare {
    size_t all = 0, down = 0;

    void add(bool went_down) {
        ++all;
        down += went_down ? 1 : 0;
    }
    bool is_most() const { return 4 * down >= 3 * all; }
};

// The links of a switch, or of all adapters of a host.
struct DeviceLinks {
    DownShare links, trunks, to_hosts;
    size_t forgotten = 0;  // links whose far end has counted more downs
};

// A device that restarts may zero its counters, while its neighbour counts on.
bool has_forgotten(const LinkDowns& link, size_t side) {
    return link.counted[side] && link.counted[1 - side] > link.counted[side];
}

// Such as the name that an image gives every host.
std::set<std::string> names_of_several_hosts(const NamedFabric& fabric) {
    std::set<std::string> shared{"", "localhost"}, adapters;
    for (uint32_t node = 0; node < fabric.topology.nodes.size(); ++node) {
        if (!adapters.insert(fabric.names.name(node)).second) shared.insert(fabric.names.host(node));
    }
    return shared;
}

class FlapFinder {
  public:
    FlapFinder(const NamedFabric& fabric, const std::vector<LinkDowns>& links)
        : topology_(fabric.topology), devices_(topology_.nodes.size()) {
        std::map<std::string, size_t> hosts;
        const std::set<std::string> shared = names_of_several_hosts(fabric);
        for (uint32_t node = 0; node < devices_.size(); ++node) {
            const std::string& host = fabric.names.host(node);
            device_of_node_.push_back(shared.contains(host) ? node : hosts.emplace(host, node).first->second);
        }
        for (const LinkDowns& link : links) {
            if (!link.counted[0] && !link.counted[1]) continue;
            for (const size_t side : {0, 1}) {
                DeviceLinks& device = devices_[device_of_node_[link.ends[side].node]];
                device.links.add(link.most() > 0);
                (is_trunk(link) ? device.trunks : device.to_hosts).add(link.most() > 0);
                device.forgotten += has_forgotten(link, side) ? 1 : 0;
            }
        }
    }

    bool has_flapped(const LinkDowns& link) const {
        // The end that has not forgotten counts each of any number of restarts.
        if (is_restart_known(link)) return link.least() > kDownsOfKnownRestarts;
        if (link.is_on_purpose) return link.most() > kDownsOfAnUpdate;
        return link.most() > (is_trunk(link) ? 0 : downs_allowed_to_host(link));
    }

  private:
    bool is_trunk(const LinkDowns& link) const { return topology_.node(link.ends[1]).is_switch(); }
    const DeviceLinks& device_at(PortRef end) const { return devices_[device_of_node_[end.node]]; }

    bool has_restarted(PortRef end) const {
        const auto& [links, trunks, to_hosts, forgotten] = device_at(end);
        if (!topology_.node(end).is_switch()) return links.down > 1 && links.down == links.all;
        return forgotten > 1 || (links.down > 1 && links.is_most() && trunks.is_most());
    }

    bool is_restart_known(const LinkDowns& link) const {
        // A host's own word counts for more than all its links going down, as they do on one bad splitter cable.
        return link.has_rebooted.value_or(link.was_away || has_restarted(link.ends[1])) || link.has_one_end_reset ||
               has_restarted(link.ends[0]);
    }

    uint64_t downs_allowed_to_host(const LinkDowns& link) const {
        if (has_forgotten(link, 1) || has_forgotten(link, 0)) return kDownsOfAnUpdate;
        if (link.has_rebooted.has_value()) return 0;  // the host has stayed up
        // Half of a leaf's cables do not fail at once: somebody has reloaded those hosts' drivers.
        const DownShare& neighbours = device_at(link.ends[0]).to_hosts;
        if (neighbours.down > 2 && 2 * neighbours.down >= neighbours.all) return kDownsOfAnUpdate;
        const DownShare& own = device_at(link.ends[1]).links;
        if (own.down < own.all) return 0;
        // A warm reboot may leave the adapter's counters, but takes the link down more than once.
        return link.most() == 1 && link.counted[0] && link.counted[1] ? 0 : kDownsOfARestart;
    }

    const Topology& topology_;
    std::vector<DeviceLinks> devices_;  // a host's is at its first adapter
    std::vector<size_t> device_of_node_;
};

}  // namespace

std::vector<bool> find_flaps(const NamedFabric& fabric, const std::vector<LinkDowns>& links) {
    const FlapFinder finder(fabric, links);
    std::vector<bool> flaps(links.size());
    for (size_t index = 0; index < links.size(); ++index) flaps[index] = finder.has_flapped(links[index]);
    return flaps;
}

}  // namespace ibkit::fabric
