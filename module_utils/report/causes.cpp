#include "report/causes.h"

#include "report/pulled_cables.h"

namespace ibkit::report {
namespace {

// What a scan says of a host that is off.
const Strings kAbsences{"node_missing", "link_missing", "node_silent", "manager_missing"};
// What a host says of a port whose fabric is out of order.
const Strings kPortTroubles{"port_state", "no_active_port"};

// One of a host's adapters is in the place of another. Its ends are that adapter, the switch and the planned adapter.
// Rails that are crossed between two fabrics show so on each, and their pings go out on the wrong fabric.
bool is_on_wrong_rail(const Fault& fault) {
    const auto& ends = fault.location.ends;
    return fault.check == "node_replaced" && ends.size() == 3 && key_of_host(ends[0].node) == key_of_host(ends[2].node);
}

class Causes {
  public:
    explicit Causes(const Report& report) : report_(report) {
        for (size_t index = 0; index < report.findings.size(); ++index) {
            const Fault& fault = report.findings[index];
            if (fault.severity != Severity::error) continue;
            if (fault.check == "unreachable") lost_hosts_.emplace(key_of_host(fault.location.host), index);
            if (fault.check == "no_master") masterless_.emplace(fault.fabric, index);
            if (fault.check == "node_missing" && fault.location.ends.size() == 1) missing_switches_.push_back(index);
            if (is_on_wrong_rail(fault)) wrong_rails_[host_of(fault)].push_back(index);
            if (!has_item({"fabric_gone", "ports_unreached", "ports_cut_off"}, fault.check)) continue;
            unscanned_.push_back(index);
            for (const FabricEnd& end : fault.location.ends) unscanned_ports_.emplace(end, index);
        }
    }

    std::optional<size_t> of(const Fault& fault) const {
        if (has_item(kAbsences, fault.check)) return lost_host_at_every_place(fault);
        if (is_on_wrong_rail(fault) || fault.check == "peer") return rails_crossed_between_fabrics(fault);
        if (fault.check == "ports_cut_off" && missing_switches_.size() == 1) return missing_switches_[0];
        if (fault.check == "plan_part_missing" && unscanned_.size() == 1) return unscanned_[0];
        if (!has_item(kPortTroubles, fault.check)) return std::nullopt;
        const HostPort& at = fault.location;
        if (const auto port = unscanned_ports_.find({cat(at.host, " ", at.device), at.port});
            port != unscanned_ports_.end())
            return port->second;
        if (fault.fabric > 0 && masterless_.contains(fault.fabric)) return masterless_.at(fault.fabric);
        return std::nullopt;
    }

  private:
    static std::string host_of(const Fault& fault) {
        const Location& at = fault.location;
        return key_of_host(at.host.empty() && !at.ends.empty() ? at.ends[0].node : at.host);
    }

    std::optional<size_t> rails_crossed_between_fabrics(const Fault& fault) const {
        const auto found = wrong_rails_.find(host_of(fault));
        if (found == wrong_rails_.end()) return std::nullopt;
        std::set<int> fabrics;
        bool is_on_them = fault.check != "peer";
        for (const size_t index : found->second) {
            const Fault& rail = report_.findings[index];
            fabrics.insert(rail.fabric);
            const std::string& own = rail.location.device;
            is_on_them |= !fault.addresses.empty() &&
                          fault.location.device == (own.empty() ? device_in(rail.location.ends[0]) : own);
        }
        const size_t first = found->second[0];
        if (fabrics.size() < 2 || !is_on_them || &fault == &report_.findings[first]) return std::nullopt;
        return first;
    }

    std::optional<size_t> lost_host_at_every_place(const Fault& fault) const {
        if (lost_hosts_.empty()) return std::nullopt;
        if (const auto own = lost_hosts_.find(key_of_host(fault.location.host)); own != lost_hosts_.end())
            return own->second;
        std::optional<size_t> cause;
        for (const Place& place : fault.places()) {
            const auto end = std::ranges::find_if(
                place, [&](const FabricEnd& one) { return lost_hosts_.contains(key_of_host(one.node)); });
            if (end == place.end()) return std::nullopt;
            cause = lost_hosts_.at(key_of_host(end->node));
        }
        return cause;
    }

    const Report& report_;
    std::map<std::string, size_t> lost_hosts_;
    std::map<std::string, std::vector<size_t>> wrong_rails_;  // by host
    std::map<int, size_t> masterless_;
    std::vector<size_t> unscanned_, missing_switches_;
    std::map<FabricEnd, size_t> unscanned_ports_;
};

}  // namespace

void drop_repeated_rates(Report& report) {
    const auto key_of = [](const Fault& fault, const Place& cable) {
        return std::pair(fault.fabric, std::ranges::min(cable));
    };
    std::map<std::pair<int, FabricEnd>, Severity> degraded;
    const auto add_cables = [&](const Fault& fault, Severity severity) {
        if (fault.check != "link_degraded") return;
        for (const Place& cable : fault.places()) degraded.emplace(key_of(fault, cable), severity);
    };
    for (const Fault& fault : report.findings) add_cables(fault, fault.severity);
    // An acknowledgement excuses the host's warning. Its error comes from a rate that the user asked for, and stays.
    for (const Fault& fault : report.acknowledged) add_cables(fault, Severity::warning);
    std::erase_if(report.findings, [&](const Fault& fault) {
        if (fault.check != "port_rate" || fault.own_cable.empty()) return false;
        const auto found = degraded.find(key_of(fault, fault.own_cable));
        return found != degraded.end() && found->second <= fault.severity;
    });
}

std::map<size_t, size_t> find_causes(const Report& report) {
    const Causes causes(report);
    std::map<size_t, size_t> found;
    for (size_t index = 0; index < report.findings.size(); ++index) {
        if (const auto cause = causes.of(report.findings[index])) found[index] = *cause;
    }
    for (const auto& [repeat, first] : find_repeats(report)) found[repeat] = first.finding;
    for (auto& [effect, cause] : found) {
        while (found.contains(cause)) cause = found.at(cause);
    }
    return found;
}

}  // namespace ibkit::report
