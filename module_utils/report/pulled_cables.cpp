#include "report/pulled_cables.h"

namespace ibkit::report {
namespace {

HostPort key_of_port(const std::string& host, const std::string& device, int port) {
    return {key_of_host(host), device, std::max(port, 1)};
}

HostPort key_of_port(const HostPort& port) { return key_of_port(port.host, port.device, port.port); }

// mlx5_0 and mlx5_1 are two devices. Whether HCA-1 is one of them, their names do not tell.
bool are_named_alike(const std::string& one, const std::string& other) {
    return one.substr(0, 3) == other.substr(0, 3);
}

class Repeats {
  public:
    explicit Repeats(const Report& report) : report_(report) {}

    // A finding comes after all that it may repeat.
    std::map<size_t, ToldAt> find() {
        for_each({"port_state"}, &Repeats::note_down_port);
        for_each({"link_missing", "node_missing"}, &Repeats::note_missing_cables);
        for (const auto& [host, cables] : unmatched_) match_by_elimination(host, cables);
        for_each({"port_state"}, &Repeats::take_down_port);
        for_each({"address"}, &Repeats::take_address);
        for_each({"peer"}, &Repeats::take_ping);
        for_each({"no_active_port", "not_measured", "test_failed", "manager_missing"}, &Repeats::take_absence);
        for_each({"counter_growth", "uplinks_uneven"}, &Repeats::take_empty_ports);
        for_each({"cards_missing"}, &Repeats::take_missing_cards);
        return std::move(found_);
    }

  private:
    struct UnmatchedCable {
        ToldAt told;
        std::string device;
    };

    void for_each(const Strings& checks, void (Repeats::*take)(size_t, const Fault&)) {
        for (size_t index = 0; index < report_.findings.size(); ++index) {
            if (has_item(checks, report_.findings[index].check)) (this->*take)(index, report_.findings[index]);
        }
    }

    // Gives whether `told` has the key, and that one is severe enough to stand for the finding.
    template <typename Key>
    bool repeats(size_t index, const std::map<Key, ToldAt>& told, const Key& key) {
        const auto first = told.find(key);
        if (first == told.end() || report_.findings[first->second.finding].severity > report_.findings[index].severity)
            return false;
        found_.emplace(index, first->second);
        return true;
    }

    void note_down_port(size_t /*index*/, const Fault& fault) {
        if (fault.location.device.empty()) return;
        const HostPort port = key_of_port(fault.location);
        down_[port.host].insert(port);
        ++hosts_with_down_[{port.device, port.port}];
    }

    void note_missing_cables(size_t index, const Fault& fault) {
        const std::vector<Place> cables = fault.places();
        for (size_t place = 0; place < cables.size(); ++place) {
            if (cables[place].size() != 2) continue;
            for (const FabricEnd& end : cables[place])
                ends_.emplace(std::pair(fault.fabric, end), ToldAt{index, place});
            // The finding's `host` and `device` are the inventory's, which a label may not be.
            const FabricEnd& end = cables[place][down_.contains(key_of_host(cables[place][0].node)) ? 0 : 1];
            const HostPort& at = fault.location;
            const HostPort port = cables.size() == 1 && !at.device.empty()
                                      ? key_of_port(at)
                                      : key_of_port(at.host.empty() ? end.node : at.host, device_in(end), end.port);
            ports_.emplace(port, ToldAt{index, place});
            if (fault.check == "node_missing") hosts_.emplace(port.host, ToldAt{index, place});
            if (down_.contains(port.host) && !down_.at(port.host).contains(port))
                unmatched_[port.host].push_back({{index, place}, port.device});
        }
    }

    // For adapters that the plan or the fabric calls otherwise than their host does.
    void match_by_elimination(const std::string& host, const std::vector<UnmatchedCable>& cables) {
        std::vector<HostPort> left;
        for (const HostPort& port : down_.at(host)) {
            if (!ports_.contains(port)) left.push_back(port);
        }
        if (left.size() != cables.size()) return;
        for (const UnmatchedCable& cable : cables) {
            if (cable.told.finding != cables[0].told.finding || are_named_alike(cable.device, left[0].device)) return;
        }
        for (const HostPort& port : left) ports_.emplace(port, cables[0].told);
    }

    // Where no scan misses the cable, this finding tells best.
    void take_down_port(size_t index, const Fault& fault) {
        if (fault.location.device.empty()) return;
        const HostPort port = key_of_port(fault.location);
        if (!repeats(index, ports_, port)) ports_.emplace(port, ToldAt{index});
        if (fault.severity == Severity::error) hosts_.emplace(port.host, ports_.at(port));
    }

    void take_address(size_t index, const Fault& fault) {
        const bool is_repeat = !fault.location.device.empty() && repeats(index, ports_, key_of_port(fault.location));
        for (const auto& address : fault.addresses)
            addresses_.emplace(address, is_repeat ? found_.at(index) : ToldAt{index});
    }

    void take_ping(size_t index, const Fault& fault) {
        if (!fault.location.device.empty() && repeats(index, ports_, key_of_port(fault.location))) return;
        if (fault.addresses.size() == 1) repeats(index, addresses_, fault.addresses[0]);
    }

    void take_absence(size_t index, const Fault& fault) {
        const HostPort& at = fault.location;
        if (!at.device.empty()) {
            repeats(index, ports_, key_of_port(at));
        } else if (fault.check == "no_active_port" || fault.check == "manager_missing") {
            repeats(index, hosts_, key_of_host(at.host));
        } else if (fault.check == "not_measured" && at.host.empty() && report_.pairs.empty()) {
            take_lack_of_pairs(index);
        }
    }

    // A test takes two hosts.
    void take_lack_of_pairs(size_t index) {
        Strings without_link;
        for (const auto& host : report_.hosts) {
            if (hosts_.contains(key_of_host(host))) without_link.push_back(key_of_host(host));
        }
        if (report_.hosts.size() > 1 && report_.hosts.size() - without_link.size() < 2)
            repeats(index, hosts_, without_link[0]);
    }

    // Pulling a plug leaves errors on the ports at both ends.
    void take_empty_ports(size_t index, const Fault& fault) {
        const auto& ends = fault.location.ends;
        if (ends.size() == 1) repeats(index, ends_, std::pair(fault.fabric, ends[0]));
    }

    // Only if the ports that are down make up the number. Otherwise a card is missing as well.
    void take_missing_cards(size_t index, const Fault& fault) {
        std::map<std::string, size_t> present;  // by host
        for (const FabricEnd& end : fault.location.ends)
            ++present[key_of_host(fault.location.host.empty() ? end.node : fault.location.host)];
        std::vector<HostPort> pulled;
        for (const auto& [host, count] : present) {
            pulled = pulled_ports_of(host);
            if (pulled.empty() || count + pulled.size() < usual_count_above(count, fault.fabric)) return;
        }
        if (!pulled.empty() && !fault.is_cut()) repeats(index, ports_, pulled[0]);
    }

    // A port that is down on most hosts is a spare.
    std::vector<HostPort> pulled_ports_of(const std::string& host) {
        std::vector<HostPort> ports;
        for (const HostPort& port : down_[host]) {
            if (2 * hosts_with_down_.at({port.device, port.port}) <= report_.hosts.size()) ports.push_back(port);
        }
        return ports;
    }

    // How many cables most hosts have that have more than `count`. Without a map, more than any host has.
    size_t usual_count_above(size_t count, int fabric) {
        if (hosts_by_cables_.empty()) count_cables_of_hosts();
        size_t usual = SIZE_MAX;
        size_t most = 0;
        for (const auto& [cables, hosts] : hosts_by_cables_[fabric]) {
            if (cables <= count || hosts < most) continue;
            usual = cables;
            most = hosts;
        }
        return usual;
    }

    void count_cables_of_hosts() {
        std::map<std::pair<int, std::string>, size_t> cables;
        for (const MapLink& link : report_.links) {
            const MapNode& lower = report_.nodes[link.peer];
            if (lower.tier == 0) ++cables[{lower.fabric, key_of_host(lower.name)}];
        }
        for (const auto& [host, count] : cables) ++hosts_by_cables_[host.first][count];
    }

    const Report& report_;
    std::map<size_t, ToldAt> found_;

    // What has no link, and the finding that tells best of it. Hosts are there by their keys.
    std::map<std::pair<int, FabricEnd>, ToldAt> ends_;  // with their fabric
    std::map<HostPort, ToldAt> ports_;
    std::map<std::string, ToldAt> hosts_, addresses_;

    std::map<std::string, std::set<HostPort>> down_;                 // by host
    std::map<std::pair<std::string, int>, size_t> hosts_with_down_;  // by device and port
    std::map<std::string, std::vector<UnmatchedCable>> unmatched_;   // by host
    std::map<int, std::map<size_t, size_t>> hosts_by_cables_;        // by fabric
};

}  // namespace

std::map<size_t, ToldAt> find_repeats(const Report& report) { return Repeats(report).find(); }

}  // namespace ibkit::report
