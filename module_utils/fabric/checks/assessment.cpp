#include "fabric/checks/assessment.h"

namespace ibkit::fabric {
namespace {

// By the keys of their nodes. Those for any node are under the empty key.
using Acknowledgements = std::multimap<std::string, Acknowledgement*>;

std::vector<Acknowledgement*> covering(const Acknowledgements& all, const std::string& check, const Place& place) {
    std::vector<Acknowledgement*> found;
    const auto look_up = [&](const std::string& key, uint8_t port) {
        for (auto [entry, last] = all.equal_range(key); entry != last; ++entry) {
            Acknowledgement* known = entry->second;
            if (known->check.value_or(check) == check && known->port.value_or(port) == port) found.push_back(known);
        }
    };
    for (const End& end : place) {
        for (const auto port : {std::optional(end.port), end.belongs}) {
            for (const auto& key : port ? end.fabric->names.keys(port->node) : Strings()) look_up(key, port->port);
        }
    }
    look_up("", 0);
    return found;
}

std::optional<std::string> reason_for(const Fault& fault, const Acknowledgements& all) {
    if (all.empty() || fault.finding.check == "scan_unfinished") return std::nullopt;
    std::vector<Acknowledgement*> used;
    for (const Place& place : fault.places.empty() ? std::vector<Place>(1) : fault.places) {
        const auto found = covering(all, fault.finding.check, place);
        if (found.empty()) return std::nullopt;
        used.insert(used.end(), found.begin(), found.end());
    }
    std::set<std::string> reasons;
    for (Acknowledgement* known : used) {
        known->used = true;
        reasons.insert(known->reason);
    }
    return some_of({reasons.begin(), reasons.end()}, 4, "; ");
}

}  // namespace

void Assessment::leave_out(std::string line, SkipCause cause) {
    skip_causes[line] = cause;
    not_checked.push_back(std::move(line));
}

void Assessment::add(std::string check, Severity severity, std::string message, std::vector<Place> places) {
    faults.push_back({{std::move(check), severity, std::move(message)}, std::move(places)});
}

void Assessment::explain(std::string check, Severity severity, std::string message, std::vector<Place> places) {
    add(std::move(check), severity, std::move(message), std::move(places));
    for (const PortRef port : ports_of(faults.back())) explained.insert(port);
    for (const Place& place : faults.back().places) {
        for (const End& end : place) {
            if (end.belongs) explained.insert(*end.belongs);
        }
    }
}

void Assessment::add_at(PortRef port, std::string check, Severity severity, std::string_view what) {
    add(std::move(check), severity, cat(link_at(port), ": ", what), {cable_at(port)});
}

Place Assessment::cable_at(PortRef port) const {
    Place place{{&fabric, port}};
    const Port* known = topology.node(port).find_port(port.port);
    if (known != nullptr && known->peer && known->peer != port) place.push_back({&fabric, *known->peer});
    return place;
}

std::string Assessment::link_at(PortRef port) const {
    const Place place = cable_at(port);
    return place.size() == 2 ? names.link(port, place[1].port) : names.plug(port);
}

std::vector<PortRef> Assessment::ports_of(const Fault& fault) const {
    std::vector<PortRef> ports;
    for (const Place& place : fault.places) {
        for (const End& end : place) {
            if (end.fabric == &fabric && end.port.port != 0) ports.push_back(end.port);
        }
    }
    return ports;
}

void Assessment::conclude(std::vector<Acknowledgement>& known) {
    Acknowledgements by_key;
    for (Acknowledgement& one : known) {
        for (const auto& key : one.node ? Names::keys_of(*one.node) : Strings{""}) by_key.emplace(key, &one);
    }
    for (Fault& fault : faults) fault.acknowledged = reason_for(fault, by_key);
    // Counters are asked by LID, so one broken route costs those of many nodes.
    if (verdict_of(findings()) == "fail") {
        std::erase_if(faults, [](const Fault& fault) { return fault.finding.check == "counters_unread"; });
    }
    // By message last, so that the order does not depend on which answer of the fabric came first.
    std::vector<std::tuple<Severity, size_t, std::string_view, size_t>> order;
    for (const Fault& fault : faults)
        order.emplace_back(fault.finding.severity, rank_of_check(fault.finding.check), fault.finding.message,
                           order.size());
    std::ranges::sort(order);
    std::vector<Fault> sorted;
    for (const auto& entry : order) sorted.push_back(std::move(faults[std::get<3>(entry)]));
    faults = std::move(sorted);
}

Findings Assessment::findings() const {
    Findings open;
    for (const Fault& fault : faults) {
        if (!fault.acknowledged) open.push_back(fault.finding);
    }
    return open;
}

}  // namespace ibkit::fabric
