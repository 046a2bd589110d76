#include "net/ipoib_targets.h"

#include <set>

#include "net/linked_port.h"
#include "net/live.h"
#include "net/record.h"
#include "net/takeover.h"
#include "rdma/kernel_modules.h"
#include "system/wait.h"

namespace ibkit::net {
namespace {
using rdma::IpoibMode;
constexpr uint32_t kFirstTable = 1100;

// What a step of the work needs comes before it.
int rank_of(const Target& target) {
    const Interface& interface = target.interface;
    if (!target.backend) return interface.bond ? -3 : interface.partition ? -2 : -1;
    return interface.as_bond() ? 2 : interface.partition ? 1 : 0;
}

class Resolver {
  public:
    Resolver(const Host& host, Links& links, const Managers& managers, const IpoibSettings& settings)
        : host_(host),
          links_(links),
          live_(host.files, links),
          managers_(managers),
          settings_(settings),
          records_(read_records(host)) {}

    std::vector<Target> resolve(const std::vector<Addresses>& addresses) {
        for (size_t index = 0; index < settings_.requests.size(); ++index) {
            const InterfaceRequest& request = settings_.requests[index];
            if (!request.present) {
                add(request, {absent(request), nullptr, index});
            } else if (request.bond) {
                add_bond(request, *request.bond, addresses.at(index), index);
            } else if (const auto selector = selector_of(request, addresses.at(index))) {
                Interface interface = port(request, *selector);
                set_link(request, interface, request.mode.value_or(live_.read(interface.name).mode));
                set_addressing(request, interface, addresses.at(index));
                add(request, {interface, &managers_.choose(settings_.backend, {interface.name}, links_), index});
            }
        }
        add_former_members();
        for (const auto& target : targets_) {
            check_master(target);
            check_old_files(target);
            refuse_second_holder(target);
        }
        std::stable_sort(targets_.begin(), targets_.end(),
                         [](const Target& a, const Target& b) { return rank_of(a) < rank_of(b); });
        return targets_;
    }

  private:
    const Target* find(const std::string& name) const {
        for (const auto& target : targets_) {
            if (target.interface.name == name) return &target;
        }
        return nullptr;
    }

    void add(const InterfaceRequest& request, const Target& target) {
        if (find(target.interface.name)) {
            throw Error(request.place, " names ", target.interface.name,
                        " again. An interface has one item, with a list of ",
                        "addresses, and a bond's member has none.");
        }
        targets_.push_back(target);
    }

    std::optional<PortSelector> selector_of(const InterfaceRequest& request, const Addresses& addresses) const {
        if (!request.selector.first_linked) return request.selector;
        PortSelector selector;
        selector.name =
            choose_linked_port(host_.files, links_, request, addresses, records_, settings_.exclude, settings_.wait);
        return selector.name ? std::optional(selector) : std::nullopt;
    }

    // The address may be on a device that was excluded since, or on a bond. Its route there would keep the traffic.
    void refuse_second_holder(const Target& target) const {
        if (!target.request || !settings_.requests[*target.request].selector.first_linked) return;
        for (const auto& link : links_.list()) {
            if (find(link.name) || !holds_any(link, target.interface.addresses, records_)) continue;
            throw Error(settings_.requests[*target.request].text(), " is ", target.interface.name, ", but ", link.name,
                        " has its address already. Remove it there first, as with the item {name: ", link.name,
                        ", state: absent}, or name ", link.name, " instead.");
        }
    }

    Link await_port(const std::string& place, const PortSelector& selector) const {
        wait_until(settings_.wait, [&] {
            try {
                find_interface(place, selector, host_.files, links_.list());
                return true;
            } catch (const rdma::EthernetPort&) {
                return !selector.name;
            } catch (const MissingPrerequisite&) {
                return false;
            } catch (const Error&) {
                return selector.slot.has_value();  // otherwise another card may be later than the rest
            }
        });
        return find_interface(place, selector, host_.files, links_.list());
    }

    static Interface named(const std::string& place, const std::string& port, std::optional<uint16_t> pkey) {
        if (!is_plain_word(port)) throw Error(place, ": the name '", port, "' is not safe in a file. Rename it.");
        if (!pkey) return {port};
        const Partition partition{port, *pkey};
        if (partition.name().size() > kLongestName) {
            throw Error(place, ": the partition's interface would be ", partition.name(), ", but a name has at most ",
                        kLongestName, " characters. Give ", port, " a shorter name.");
        }
        return {.name = partition.name(), .partition = partition};
    }

    Interface port(const InterfaceRequest& request, const PortSelector& given) const {
        const PortSelector selector = given.spelled_out();
        const Link link = await_port(request.place, selector);
        if (request.present) refuse_nvlink_bridge(request.place, link, host_.files);
        const auto pkey = selector.pkey ? selector.pkey : request.selector.pkey;
        if (pkey && !link.parent.empty()) {
            throw Error(request.place, ": ", link.name,
                        " is a partition's interface, and cannot have another. Name its port, ", link.parent, ".");
        }
        return named(request.place, link.name, pkey);
    }

    // By name it need not exist, since it may be gone already.
    Interface absent(const InterfaceRequest& request) const {
        const PortSelector selector = request.selector.spelled_out();
        if (!selector.name) return port(request, selector);
        const bool is_bond = request.bond || links_.find(*selector.name).value_or(Link()).kind == "bond";
        Interface interface = named(request.place, *selector.name, is_bond ? std::nullopt : selector.pkey);
        const LiveState state = live_.read(interface.name);
        if (state.link && !state.link->is_infiniband &&
            !(is_bond && records_.contains(interface.name) && state.members.empty())) {
            throw Error(request.place, ": ", interface.name,
                        " is not an InfiniBand interface, so it is left alone. Take it out of the list.");
        }
        if (is_bond) interface.bond = Bond{interface.name};
        return interface;
    }

    void set_link(const InterfaceRequest& request, Interface& interface, IpoibMode mode) const {
        interface.mode = mode;
        interface.mode_is_requested = request.mode || request.bond;
        interface.mtu = request.mtu;
        // The bonding driver would give its members Ethernet's 1500.
        if (request.bond && !request.mtu) interface.mtu = usual_mtu(mode);
        InterfaceRequest effective = request;
        effective.mode = mode;
        validate(effective);

        const std::string& port = interface.partition ? interface.partition->parent : interface.name;
        if (interface.as_bond() || !interface.mode_is_requested || mode != IpoibMode::connected ||
            rdma::can_use_connected_mode(host_.files, port)) {
            return;
        }
        const bool has_switch = rdma::read_module_parameter(host_.files, "ib_ipoib", "ipoib_enhanced").has_value() &&
                                !rdma::ignores_ipoib_enhanced(host_);
        throw ConnectedModeUnavailable(
            request.place, ": ", port, " cannot do connected mode, because enhanced IPoIB is datagram only. ",
            has_switch ? "Load ib_ipoib with ipoib_enhanced=0 (infiniband_ipoib_enhanced: false on RHEL), or use "
                       : "This ib_ipoib has no working ipoib_enhanced=0 to turn that off, so use ",
            "mode: datagram with an MTU of at most 4092.");
    }

    void set_addressing(const InterfaceRequest& request, Interface& interface, const Addresses& addresses) {
        const auto route = request.offset.value_or(0) != 0 ? links_.default_route() : std::nullopt;
        if (route && route->link_index == links_.find(interface.name).value_or(Link()).index &&
            settings_.base_address.value_or(route->source) == route->source) {
            throw Error(request.place, ": the default route leaves by ", interface.name,
                        " itself, so an offset would move its address on every run. Give the address outright.");
        }
        interface.addresses = addresses;
        interface.dns = resolve_dns(request);
        interface.routes = resolve_routes(request, addresses);
        for (const auto& wanted : interface.routes) {
            if (wanted.to.prefix == 0 && !wanted.metric) refuse_second_default(request, interface.name, wanted);
        }
        if (!settings_.source_routing) return;

        interface.table = table_for(interface.name);
        std::vector<Route> own;
        for (const auto& address : addresses) add_missing(own, {Route{address.subnet()}});
        add_missing(own, interface.routes);
        for (auto& each : own) each.table = *interface.table;
        add_missing(interface.routes, own);
    }

    // Each back end has its own idea of the metric, and with some the route would take over the host's traffic.
    void refuse_second_default(const InterfaceRequest& request, const std::string& name, const Route& wanted) const {
        for (const auto& link : links_.list()) {
            for (const auto& route :
                 link.name == name || link.is_infiniband ? std::vector<Route>() : links_.routes(link)) {
                if (route.to != wanted.to || route.table != kMainTable) continue;
                throw Error(request.text(), " has a default route without a metric, and so may displace ", route,
                            " on ", link.name, ". Give it a metric: the lowest wins.");
            }
        }
    }

    // An interface keeps its table, however the list is ordered or split over tasks.
    uint32_t table_for(const std::string& name) {
        if (records_.contains(name) && !records_.at(name).rules.empty()) return records_.at(name).rules.back().table;
        if (tables_.empty()) {
            tables_ = links_.tables();
            for (const auto& [other, record] : records_) {
                for (const auto& rule : record.rules) tables_.push_back(rule.table);
            }
        }
        uint32_t table = kFirstTable;
        while (has_item(tables_, table)) ++table;
        tables_.push_back(table);
        return table;
    }

    void add_bond(const InterfaceRequest& request, const BondRequest& wanted, const Addresses& addresses,
                  size_t index) {
        Bond bond = wanted.settings;
        bond.name = request.selector.name.value_or("");
        std::vector<Interface> members;
        for (const auto& selector : wanted.members) {
            members.push_back(port(request, selector));
            bond.members.push_back(members.back().name);
        }
        if (wanted.primary) {
            bond.primary = port(request, *wanted.primary).name;
            if (!has_item(bond.members, bond.primary)) {
                throw Error(request.text(), " has the primary ", bond.primary, ", which is not a member. Choose from ",
                            join(bond.members), ".");
            }
        }
        refuse_taken_name(request, bond);

        Strings names{bond.name};
        add_missing(names, bond.members);
        const Backend* backend = &managers_.choose(settings_.backend, names, links_);
        const IpoibMode mode = request.mode.value_or(live_.read(bond.members.front()).mode);
        for (auto& member : members) {
            member.bond = bond;
            set_link(request, member, mode);
            add(request, {member, backend});
        }
        Interface interface { .name = bond.name, .bond = bond };
        set_link(request, interface, mode);
        set_addressing(request, interface, addresses);
        add(request, {interface, backend, index});
    }

    void refuse_taken_name(const InterfaceRequest& request, const Bond& bond) const {
        const LiveState state = live_.read(bond.name);
        if (!state.link) return;
        if (state.link->kind == "bridge") {
            throw Error(request.text(),
                        ": that is a bridge, and IPoIB cannot join one. Choose another name for the bond.");
        }
        if (state.link->kind != "bond")
            throw Error(request.text(), ": that exists and is not a bond. Choose another name.");
        for (const auto& member : state.members) {
            if (has_item(bond.members, member) || recorded_master(member) == bond.name) continue;
            throw Error(request.text(), ": that bond exists and has the member ", member,
                        ", which is not listed. Choose another name, or list all its InfiniBand members.");
        }
    }

    std::string recorded_master(const std::string& name) const {
        return records_.contains(name) ? records_.at(name).master : "";
    }

    // A port that has left its bond, or whose bond goes, has no configuration any more.
    void add_former_members() {
        for (const auto& [name, record] : records_) {
            if (find(record.master) && !find(name))
                targets_.push_back({{.name = name, .partition = Partition::from_name(name)}});
        }
    }

    void check_old_files(const Target& target) const {
        const Interface& interface = target.interface;
        if (!target.backend) return check_removal(host_, links_, managers_, interface.name);
        const Target* bond = interface.master() ? find(interface.master()->name) : nullptr;
        check_takeover(host_, links_, managers_, *target.backend, interface, bond ? bond->interface : interface);
    }

    void check_master(const Target& target) const {
        const Interface& interface = target.interface;
        const Link link = links_.find(interface.name).value_or(Link());
        const std::string master = link.master.empty() ? recorded_master(interface.name) : link.master;
        const Bond* wanted = interface.master();
        if (master.empty() || (wanted && wanted->name == master)) return;
        const Target* old = find(master);
        if (old && (!old->backend || !wanted)) return;
        throw Error(interface.name, " is a member of ", master, ". First take it out of that one's members, or make ",
                    master, " absent.");
    }

    const Host& host_;
    Links& links_;
    Live live_;
    const Managers& managers_;
    const IpoibSettings& settings_;
    std::map<std::string, Record> records_;
    std::vector<uint32_t> tables_;  // in use
    std::vector<Target> targets_;
};

}  // namespace

std::vector<Addresses> resolve_all_addresses(const IpoibSettings& settings, Links& links) {
    std::vector<Addresses> all;
    std::set<Ip> seen;
    for (const auto& request : settings.requests) {
        validate(request);
        Addresses& addresses = all.emplace_back();
        if (!request.present) continue;
        std::optional<Ip> base = settings.base_address;
        if (request.offset && !base) {
            if (const auto route = links.default_route()) base = route->source;
        }
        addresses = resolve_addresses(request, base);
        for (const auto& address : addresses) {
            if (!seen.insert(address.ip).second)
                throw Error(request.place, " repeats ", address.ip, ". Give it another.");
        }
        // Their faults are told now, before any software is installed.
        resolve_routes(request, addresses);
        resolve_dns(request);
    }
    return all;
}

std::vector<Target> resolve_targets(const Host& host, Links& links, const Managers& managers,
                                    const IpoibSettings& settings, const std::vector<Addresses>& addresses) {
    return Resolver(host, links, managers, settings).resolve(addresses);
}

}  // namespace ibkit::net
