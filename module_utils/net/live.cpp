#include "net/live.h"

#include "rdma/devices.h"
#include "system/error.h"
#include "system/wait.h"

namespace ibkit::net {
namespace {
using rdma::IpoibMode;
constexpr std::chrono::seconds kJoinTime{10};
// In an order that the driver accepts.
constexpr std::array kBondOptions{"mode", "miimon", "updelay", "downdelay", "use_carrier", "primary"};

std::string arp_path(const std::string& name, const std::string& setting) {
    return cat("/proc/sys/net/ipv4/conf/", name, "/", setting);
}

std::string bond_path(const std::string& name, const std::string& option) {
    return cat("/sys/class/net/", name, "/bonding/", option);
}

// The driver prints "active-backup 1".
std::string read_bond_option(const Files& files, const std::string& name, const std::string& option) {
    return split(files.attribute(bond_path(name, option)).value_or(""), ' ')[0];
}

Settings settings_of(const Bond& bond) {
    const auto options = bond.options();
    Settings settings(options.begin(), options.end());
    settings["primary"] = bond.primary;
    return settings;
}

Strings texts_of(const Settings& settings) {
    Strings texts;
    for (const auto& [name, value] : settings) {
        if (!value.empty()) texts.push_back(cat(name, " ", value));
    }
    return texts;
}

bool has_route(const std::vector<Route>& live, const Route& route) {
    return std::any_of(live.begin(), live.end(), [&](const Route& other) { return route.is_met_by(other); });
}

template <typename Value, typename Test>
std::string line_of(std::string_view title, std::vector<Value> wanted, const Test& is_there) {
    if (wanted.empty()) return "";
    std::erase_if(wanted, [&](const Value& value) { return !is_there(value); });
    return cat(title, " ", listing(net::texts_of(wanted)), "\n");
}

std::string describe(const LiveState& state, const Interface& wanted) {
    if (!state.link) return "missing\n";
    const Link& link = *state.link;
    return cat(
        link.up ? "up" : "down", wanted.as_bond() ? "" : cat(", ", rdma::name_of(state.mode), " mode"),
        wanted.mtu ? cat(", MTU ", link.mtu) : "", link.master.empty() ? "" : ", member of " + link.master, "\n",
        wanted.as_bond() ? cat("bond ", join(texts_of(state.bond)), "\n") : "",
        line_of("addresses", wanted.addresses, [&](const Address& each) { return has_item(link.addresses, each); }),
        line_of("routes", wanted.routes, [&](const Route& each) { return has_route(state.routes, each); }),
        line_of("rules", wanted.rules(), [&](const Rule& each) { return has_item(state.rules, each); }),
        wanted.table ? join(texts_of(state.arp)) + "\n" : "");
}

// A subnet's first address is the source of its traffic. These have got ahead of one that was before them, and so must
// be added again after it.
Addresses out_of_turn(const Link& before, const Addresses& now) {
    Addresses ahead;
    for (auto address = before.addresses.begin(); address != before.addresses.end(); ++address) {
        const auto place = std::find(now.begin(), now.end(), *address);
        const auto is_overtaken = [&](const Address& other) {
            return other.subnet() == address->subnet() && std::find(now.begin(), place, other) == place;
        };
        if (place != now.end() && !address->ip.is_v6 && !has_item(before.leased, *address) &&
            std::any_of(before.addresses.begin(), address, is_overtaken)) {
            ahead.push_back(*address);
        }
    }
    return ahead;
}

LiveState goal_of(const Interface& wanted) {
    LiveState state{{}, wanted.mode, wanted.routes, wanted.rules(), source_routing_arp(), {}, {}, {}};
    Link& link = state.link.emplace();
    link.up = true;
    link.mtu = wanted.mtu.value_or(0);
    link.addresses = wanted.addresses;
    if (const Bond* master = wanted.master()) link.master = master->name;
    if (const Bond* bond = wanted.as_bond()) state.bond = settings_of(*bond);
    return state;
}

}  // namespace

const Settings& source_routing_arp() {
    static const Settings settings{
        {"accept_local", "1"}, {"arp_announce", "2"}, {"arp_ignore", "1"}, {"rp_filter", "2"}};
    return settings;
}

Strings Leftovers::texts() const {
    Strings texts = net::texts_of(addresses);
    for (const auto& route : routes) texts.push_back(cat("the route ", route));
    for (const auto& rule : rules) texts.push_back(cat("the rule for ", rule.from));
    if (!arp.empty()) texts.emplace_back("the ARP settings");
    return texts;
}

Link Live::current(const std::string& name) const {
    auto link = links_.find(name);
    if (!link) throw Error("The interface ", name, " has disappeared. Check the kernel's log.");
    return *link;
}

LiveState Live::read(const std::string& name) const {
    LiveState state;
    for (const auto& link : links_.list()) {
        if (link.name == name) state.link = link;
        if (link.master == name) state.members.push_back(link.name);
        if (link.parent == name) state.children.push_back(link.name);
    }
    state.rules = links_.rules();
    if (!state.link) return state;
    state.mode = state.link->mode.value_or(rdma::read_ipoib_mode(files_, name).value_or(IpoibMode::datagram));
    state.routes = links_.routes(*state.link);
    for (const auto& [setting, value] : source_routing_arp()) {
        state.arp[setting] = files_.attribute(arp_path(name, setting)).value_or("0");
    }
    if (state.link->kind == "bond") {
        for (const char* option : kBondOptions) state.bond[option] = read_bond_option(files_, name, option);
    }
    return state;
}

std::pair<std::string, std::string> Live::compare(const Interface& wanted) const {
    LiveState state = read(wanted.name);
    // The driver shows a primary only once that has joined, which the member's own comparison sees to.
    const Bond* bond = wanted.as_bond();
    if (bond && !bond->primary.empty() && !has_item(state.members, bond->primary))
        state.bond["primary"] = bond->primary;
    return {describe(state, wanted), describe(goal_of(wanted), wanted)};
}

bool Live::matches(const Interface& wanted) const {
    const auto [is, should_be] = compare(wanted);
    return is == should_be;
}

int Live::expected_mtu(const Interface& wanted) const {
    const LiveState state = read(wanted.name);
    return wanted.mtu.value_or(state.link && state.mode == wanted.mode ? state.link->mtu : usual_mtu(wanted.mode));
}

bool Live::port_is_active(const std::string& name) const {
    const auto partition = Partition::from_name(name);
    for (const auto& device : rdma::read_devices(files_)) {
        for (const auto& port : device.ports) {
            if (port.interface == (partition ? partition->parent : name)) return port.state == rdma::PortState::active;
        }
    }
    return false;
}

bool Live::is_waiting(const Interface& wanted) const {
    const Bond* bond = wanted.as_bond();
    const Strings names = bond ? bond->members : Strings{wanted.name};
    return std::none_of(names.begin(), names.end(), [&](const std::string& name) {
        const auto link = links_.find(name);
        return link && link->up ? link->carrier : port_is_active(name);
    });
}

void Live::await_carrier(const Interface& wanted) const {
    if (wanted.as_bond() ? is_waiting(wanted) : !port_is_active(wanted.name)) return;
    wait_until(kJoinTime, [&] {
        const auto link = links_.find(wanted.name);
        return !link || !link->up || link->carrier;
    });
}

void Live::set_mode(const Link& link, IpoibMode mode) const {
    const auto in_sysfs = rdma::read_ipoib_mode(files_, link.name);
    if (in_sysfs.value_or(link.mode.value_or(IpoibMode::datagram)) == mode) return;
    if (in_sysfs) {
        rdma::set_ipoib_mode(files_, link.name, mode);
    } else {
        links_.set_mode(link, mode);
    }
}

void Live::set_bond(const std::string& name, const Settings& settings) const {
    if (!links_.find(name)) links_.add_bond(name);
    for (const std::string option : kBondOptions) {
        const std::string& value = settings.at(option);
        if (read_bond_option(files_, name, option) == value) continue;
        if (option == "mode") links_.set_up(current(name), false);
        files_.set_attribute(bond_path(name, option), value);
    }
}

void Live::join(const std::string& name, const std::string& bond) const {
    const Link link = current(name);
    if (link.master == bond) return;
    if (!bond.empty()) links_.set_up(link, false);  // the driver takes no member that is up
    links_.set_master(link, links_.find(bond));
}

void Live::set(const Interface& wanted) const {
    const std::string& name = wanted.name;
    if (wanted.bond) set_bond(wanted.bond->name, settings_of(*wanted.bond));
    if (wanted.partition) {
        // A child does not count as running while its parent is down.
        if (const Link parent = current(wanted.partition->parent); !parent.up) links_.set_up(parent, true);
        if (!links_.find(name)) rdma::create_child(files_, wanted.partition->parent, wanted.partition->pkey);
    }
    if (!wanted.as_bond()) set_mode(current(name), wanted.mode);  // first, because it resets the MTU
    if (const Bond* master = wanted.master(); master && wanted.mtu) {
        // A new member is given the bond's MTU, which it must be able to take.
        const Link bond = current(master->name);
        if (bond.mtu > *wanted.mtu || read(bond.name).members.empty()) links_.set_mtu(bond, *wanted.mtu);
    }
    join(name, wanted.master() ? wanted.master()->name : "");

    const Link link = current(name);
    if (wanted.mtu && link.mtu != wanted.mtu) links_.set_mtu(link, *wanted.mtu);
    if (wanted.table) set_arp(name, source_routing_arp());
    if (!link.up) links_.set_up(link, true);
    for (const auto& address : wanted.addresses) {
        if (!has_item(link.addresses, address)) links_.add_address(link, address);
    }
    const LiveState state = read(name);
    for (const auto& route : wanted.routes) {
        if (!has_route(state.routes, route)) links_.add_route(link, route);
    }
    for (const auto& rule : wanted.rules()) {
        if (!has_item(state.rules, rule)) links_.add_rule(rule);
    }
}

void Live::set_arp(const std::string& name, const Settings& settings) const {
    for (const auto& [setting, value] : settings) {
        const std::string path = arp_path(name, setting);
        if (files_.attribute(path).value_or(value) != value) files_.set_attribute(path, value);
    }
}

void Live::remove(const std::string& name, const Leftovers& leftovers) const {
    for (const auto& rule : links_.rules()) {
        if (has_item(leftovers.rules, rule)) links_.remove_rule(rule);
    }
    const auto before = links_.find(name);
    if (!before) return;
    set_arp(name, leftovers.arp);
    for (const auto& route : leftovers.routes) links_.remove_route(*before, route);
    for (const auto& address : leftovers.addresses) {
        if (has_item(current(name).addresses, address)) links_.remove_address(*before, address);
    }
    restore_addresses(*before, leftovers.addresses);  // the kernel drops a subnet's other addresses with its first
}

void Live::take_down(const std::string& name) const {
    const auto link = links_.find(name);
    if (!link) return;
    if (link->kind == "bond" || !link->parent.empty()) {
        if (!rdma::delete_child(files_, name)) links_.remove(*link);
        return;
    }
    join(name, "");
    if (link->addresses.empty() && read(name).children.empty()) links_.set_up(*link, false);
}

bool Live::restore_addresses(const Link& before, const Addresses& except) const {
    const auto after = links_.find(before.name);
    bool restored = false;
    for (const auto& address : before.addresses) {
        if (!after || has_item(except, address) || has_item(before.leased, address)) continue;
        if (has_item(after->addresses, address)) continue;
        links_.add_address(*after, address);
        restored = true;
    }
    return restored;
}

void Live::make_bond(const std::string& name, const LiveState& before) const {
    set_bond(name, before.bond);
    if (const Link link = current(name); before.link && (link.mtu > before.link->mtu || read(name).members.empty())) {
        links_.set_mtu(link, before.link->mtu);
    }
}

void Live::restore(const std::string& name, const LiveState& before, const std::vector<Rule>& rules) const {
    const LiveState now = read(name);
    Leftovers added{{}, now.routes, {}, before.arp};
    std::erase_if(added.routes, [&](const Route& route) { return has_item(before.routes, route); });
    for (const auto& rule : rules) {
        if (!has_item(before.rules, rule)) added.rules.push_back(rule);
    }
    for (const auto& address : now.link ? now.link->addresses : Addresses()) {
        if (before.link && !has_item(before.link->addresses, address) && !has_item(now.link->leased, address)) {
            added.addresses.push_back(address);
        }
    }
    if (before.link && now.link) add_missing(added.addresses, out_of_turn(*before.link, now.link->addresses));
    remove(name, added);
    if (!before.link) {
        take_down(name);
        return;
    }

    const Link& old = *before.link;
    if (old.kind == "bond") make_bond(name, before);
    if (const auto partition = Partition::from_name(name); partition && !now.link) {
        rdma::create_child(files_, partition->parent, partition->pkey);
    }
    if (old.master.empty()) join(name, "");
    if (old.kind != "bond") set_mode(current(name), before.mode);
    join(name, old.master);
    const Link link = current(name);
    if (link.mtu != old.mtu) links_.set_mtu(link, old.mtu);
    if (link.up != old.up) links_.set_up(link, old.up);
    restore_addresses(old, {});
    set_arp(name, before.arp);
    const LiveState restored = read(name);
    // Those without a gateway first: a gateway must be within reach.
    for (const bool with_gateway : {false, true}) {
        for (const auto& route : before.routes) {
            if (route.via.has_value() == with_gateway && !has_item(restored.routes, route))
                links_.add_route(link, route);
        }
    }
    for (const auto& rule : rules) {
        if (has_item(before.rules, rule) && !has_item(restored.rules, rule)) links_.add_rule(rule);
    }
}

}  // namespace ibkit::net
