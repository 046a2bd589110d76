#include "net/ipoib_actions.h"

#include "net/network_manager.h"
#include "system/wait.h"

namespace ibkit::net {
using namespace std::chrono_literals;

void Actions::remove_leftovers(const Work& work) const {
    const Addresses live_addresses = work.found.link ? work.found.link->addresses : Addresses();
    const bool goes_down =
        work.is_virtual() || (live_addresses == work.leftovers.addresses && work.found.children.empty());
    for (const Backend* reader : work.readers) {
        if (reader == work.target.backend) continue;
        if (work.record && !work.record->dns.empty() && work.found.link) reader->set_dns(work.name(), {});
        if (!work.target.backend && goes_down) reader->deactivate(work.name());
    }
    live.remove(work.name(), work.leftovers);
}

// A daemon clears whatever its files do not name, and may have put back what they named before.
void Actions::tidy(const Work& work) const {
    live.remove(work.name(), work.leftovers);
    restore_others_addresses(work);
}

// True if one had gone.
bool Actions::restore_others_addresses(const Work& work) const {
    return work.found.link && !work.target.interface.master() &&
           live.restore_addresses(*work.found.link, work.leftovers.addresses);
}

void Actions::take_down(const Work& work) const {
    tidy(work);
    live.take_down(work.name());
}

void Actions::set_directly(const Work& work) const {
    const Interface& interface = work.target.interface;
    tidy(work);
    live.set(interface);
    live.await_carrier(interface);
}

// After a reload, systemd-networkd drops addresses and adds them again, while it still says that it has finished.
// Those of others it does not add again.
void Actions::await_steady(const std::vector<Work>& works) const {
    const auto is_unsteady = [&](const Work& work) {
        return work.target.backend && (restore_others_addresses(work) || !live.matches(work.target.interface));
    };
    // Counted, so that an interface that never matches does not keep the later ones from being looked at.
    wait_until_steady(10s, 1s, [&] { return std::ranges::count_if(works, is_unsteady) == 0; });
}

void Actions::set_through_daemon(const Work& work) const {
    const Interface& interface = work.target.interface;
    const Backend& backend = *work.target.backend;
    const auto is_done = [&] {
        if (interface.table) live.set_arp(interface.name, source_routing_arp());
        return live.matches(interface) && has_its_members(interface);
    };
    if (interface.partition && !links.find(interface.partition->parent).value_or(Link()).up) {
        links.set_up(links.find(interface.partition->parent).value_or(Link()), true);
    }
    const bool was_done = is_done() && !work.is_owed;
    if (!was_done && !(backend.activate(interface, links, true) && wait_until(5s, is_done))) {
        try {
            backend.activate(interface, links, false);
            wait_until(interface.as_bond() ? 20s : 3s, is_done);
        } catch (const Error&) {
            live.await_carrier(interface);
            // Without a link, the daemon applies the profile when that comes.
            if (!daemon_waits(interface) && !joins_anyway(interface)) throw;
        }
    }
    if (const Bond* bond = interface.as_bond()) await_steady_members(backend, interface, *bond);
    tidy(work);
    live.await_carrier(interface);
}

// NetworkManager and ifenslave can take a member in and out for ever, which one look at the kernel may miss.
void Actions::await_steady_members(const Backend& backend, const Interface& interface, const Bond& bond) const {
    const NetworkManager manager(host);
    Strings members = bond.members;
    std::erase_if(members, [&](const std::string& member) { return !live.port_is_active(member); });
    const auto all_are_in = [&] {
        return std::ranges::all_of(members, [&](const std::string& member) { return is_in(bond, member); });
    };
    const auto settles = [&] {
        bool steady = wait_until_steady(15s, 3s, all_are_in);
        wait_until(45s, [&] {
            if (!steady || !manager.may_run_ifenslave()) return true;
            steady = !wait_until(1s, [&] { return !all_are_in(); });
            return !steady;
        });
        return steady && all_are_in();
    };
    if (members.empty() || settles()) return;
    Strings all = members;
    all.push_back(bond.name);
    manager.outwait_ifenslave(all);
    backend.activate(interface, links, false);
    for (const auto& member : members) {
        if (manager.active_profile(member).empty()) backend.activate({.name = member, .bond = bond}, links, false);
    }
    if (!settles()) {
        throw Error("NetworkManager does not keep ", join(members), " in ", bond.name, ". Check its log, and that ",
                    "the members can take the bond's mode and MTU. Then run this again.");
    }
}

bool Actions::is_in(const Bond& bond, const std::string& member) const {
    return links.find(member).value_or(Link()).master == bond.name;
}

// A bond that comes up activates its members anew, which nmcli reports as a failure of the first activation.
bool Actions::joins_anyway(const Interface& interface) const {
    const Bond* bond = interface.master();
    return bond && wait_until(20s, [&] { return is_in(*bond, interface.name); });
}

// One without a link may join only when it gets one.
bool Actions::has_its_members(const Interface& interface) const {
    const Bond* bond = interface.as_bond();
    return !bond || std::all_of(bond->members.begin(), bond->members.end(), [&](const std::string& member) {
        return is_in(*bond, member) || live.is_waiting({member});
    });
}

bool Actions::daemon_waits(const Interface& interface) const {
    const auto link = links.find(interface.name);
    return (!link || link->up || interface.as_bond()) && live.is_waiting(interface);
}

void Actions::configure(const Work& work) const {
    const Interface& interface = work.target.interface;
    const Backend& backend = *work.target.backend;
    if (backend.owns_links()) {
        set_through_daemon(work);
    } else {
        backend.activate(interface, links, false);
        set_directly(work);
    }
    if (work.sets_dns) backend.set_dns(interface.name, interface.dns);
    const auto link = links.find(interface.name);
    if (link && link->carrier && interface.mode == rdma::IpoibMode::datagram && interface.mtu > link->mtu) {
        throw Error(interface.name, " has MTU ", link->mtu, " instead of ", interface.mtu.value_or(0),
                    ": in datagram mode the partition's MTU sets the limit. Lower mtu, or raise the partition's.");
    }
}

}  // namespace ibkit::net
