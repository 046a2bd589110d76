#include "tuning/port_protocol.h"

#include <algorithm>

#include "firmware/card_users.h"
#include "firmware/configuration.h"
#include "firmware/flash.h"
#include "rdma/device_settings.h"
#include "system/wait.h"

namespace ibkit::tuning {
namespace {
using rdma::LinkLayer;

constexpr std::chrono::seconds kDeviceReturns{30};

long link_type(LinkLayer layer) { return layer == LinkLayer::infiniband ? 1 : 2; }
std::string title_of(LinkLayer layer) { return layer == LinkLayer::infiniband ? "InfiniBand" : "Ethernet"; }

// mlx4 has one function for both ports, and mlx5 one for each.
std::string setting_name(const rdma::Card& card, const ProtocolWish& wish) {
    return cat("LINK_TYPE_P", card.needs_mlx4() ? wish.port : static_cast<int>(wish.function.function) + 1);
}

std::string pending_reason(const ProtocolWish& wish) {
    return cat(wish, " is set to ", title_of(wish.protocol), " but does not run it yet");
}

std::optional<LinkLayer> running_protocol(const Files& files, const ProtocolWish& wish) {
    for (const auto& device : rdma::read_devices(files)) {
        for (const auto& port : device.ports) {
            if (device.pci_address == wish.function && port.number == wish.port) return port.link_layer;
        }
    }
    return std::nullopt;
}

// Empty for a port whose protocol is fixed.
std::optional<firmware::Setting> query(const Host& host, const rdma::Card& card, const std::string& name) {
    try {
        return firmware::query_settings(host, card.address(), {name}).at(name);
    } catch (const Error& error) {
        const std::string message = lower(error.what());
        if (contains(message, "doesn't support") || contains(message, "unsupported device")) return std::nullopt;
        throw;
    }
}

const rdma::Card& card_of(const ProtocolRequest& request, const std::vector<rdma::Card>& cards,
                          const std::optional<rdma::PciAddress>& function) {
    Strings present;
    for (const auto& card : cards) {
        if (function && card.has(*function)) return card;
        present.push_back(card.text());
    }
    const std::string message = cat(request.place, ": ", function ? function->text() : request.device.value_or(""),
                                    " is not an NVIDIA adapter of this host. Its cards: ", listing(present), ".");
    // A driver yet to be installed makes devices, and NVIDIA's brings the kernel's names back.
    const auto has_kernel_names = [](const rdma::Card& card) {
        return !card.device_names.empty() && card.device_names[0].starts_with("mlx");
    };
    if (!function && !cards.empty() && !std::ranges::all_of(cards, has_kernel_names)) {
        throw MissingPrerequisite(message, " Load the driver, or name the port by pci_address.");
    }
    throw Error(message);
}

std::vector<ProtocolWish> ports_of(const Files& files, const ProtocolRequest& request) {
    const int ways = (request.device ? 1 : 0) + (request.pci_address ? 1 : 0) + (request.slot ? 1 : 0);
    if (ways != 1 || (request.slot && request.port)) {
        throw Error(request.place, " must name its port in exactly one way: slot, or else device or pci_address, ",
                    "each with an optional port.");
    }
    const auto devices = rdma::read_devices(files);
    auto function = request.pci_address;
    auto port = request.port;
    if (request.slot) {
        const auto found = rdma::find_any_port_by_slot(files, devices, *request.slot);
        function = found.device.pci_address;
        port = found.port.number;
    }
    int port_count = 0;
    for (const auto& device : devices) {
        if (device.name == request.device) function = device.pci_address;
        if (function && device.pci_address == function) port_count = static_cast<int>(device.ports.size());
    }
    const auto cards = rdma::read_cards(files, devices);
    const rdma::Card& card = card_of(request, cards, function);
    if (card.is_nvlink_bridge && request.protocol == LinkLayer::ethernet) {
        throw Error(request.place, ": ", card, " is the NVLink bridge, which the GPUs need in InfiniBand mode. ",
                    "Name another card.");
    }
    const rdma::PciAddress address = function.value_or(card.address());
    if (!card.needs_mlx4()) port_count = 1;
    if (port_count == 0) throw MissingPrerequisite(request.place, ": ", card, " has no RDMA device. Load mlx4_ib.");
    if (port > port_count) {
        throw Error(request.place, ": ", address, " has no port ", port.value_or(0), ".",
                    card.needs_mlx4() ? "" : " On this card each port is a device and a PCI function of its own.");
    }
    std::vector<ProtocolWish> wishes;
    for (int number = port.value_or(1); number <= port.value_or(port_count); ++number) {
        wishes.push_back({request.place, address, number, request.protocol});
    }
    return wishes;
}

}  // namespace

std::vector<ProtocolWish> resolve_ports(const Files& files, const std::vector<ProtocolRequest>& requests) {
    std::vector<ProtocolWish> wishes;
    for (const auto& request : requests) {
        for (const auto& wish : ports_of(files, request)) wishes.push_back(wish);
    }
    std::map<std::string, const ProtocolWish*> by_setting;
    for (const auto& card : rdma::read_cards(files)) {
        for (const auto& wish : wishes) {
            if (!card.has(wish.function)) continue;
            const auto [first, is_new] = by_setting.emplace(cat(card.address(), setting_name(card, wish)), &wish);
            if (!is_new) throw Error(first->second->place, " and ", wish.place, " both name ", wish, ". Keep one.");
        }
    }
    return wishes;
}

std::vector<rdma::Device> with_protocols(std::vector<rdma::Device> devices, const std::vector<ProtocolWish>& wishes) {
    for (const auto& wish : wishes) {
        for (auto& device : devices) {
            for (auto& port : device.ports) {
                if (device.pci_address != wish.function || port.number != wish.port) continue;
                port.link_layer = wish.protocol;
                port.is_cluster_port = port.is_infiniband() && device.is_on_cluster();
            }
        }
    }
    return devices;
}

Plan ProtocolSwitcher::plan(const std::vector<ProtocolWish>& wishes) {
    Plan plan;
    for (const auto& card : rdma::read_cards(host_.files)) {
        Wishes own;
        std::ranges::copy_if(wishes, std::back_inserter(own),
                             [&](const auto& wish) { return card.has(wish.function); });
        plan_card(plan, card, own);
    }
    return plan;
}

void ProtocolSwitcher::plan_card(Plan& plan, const rdma::Card& card, const Wishes& wishes) {
    std::map<std::string, long> values;
    Strings before;
    Strings after;
    Wishes pending;
    for (const auto& wish : wishes) {
        const std::string name = setting_name(card, wish);
        const long wanted = link_type(wish.protocol);
        const auto running = running_protocol(host_.files, wish);
        const auto setting = query(host_, card, name);
        if (!setting) {
            if (running == wish.protocol) continue;
            throw Error(wish.place, ": ", wish, " cannot be switched to ", title_of(wish.protocol),
                        ", since the card has no setting ", name, ". Use a port that can do both protocols.");
        }
        if (running ? running != wish.protocol : setting->current != wanted) {
            refuse_port_in_use(wish);
            pending.push_back(wish);
        }
        if (setting->next_boot == wanted) continue;
        values[name] = wanted;
        before.push_back(cat(name, "=", setting->next_boot.value_or(0)));
        after.push_back(cat(name, "=", wanted));
    }
    if (!values.empty()) {
        plan.add({cat("store ", join(after, " "), " in ", card.address()), cat("firmware of ", card),
                  join(before, " ") + "\n", join(after, " ") + "\n", [this, card, values, pending] {
                      for (const auto& wish : pending) RebootLedger(host_, kLedger).forget(pending_reason(wish));
                      firmware::store_settings(host_, card.address(), values, [&] {
                          for (const auto& wish : pending)
                              RebootLedger(host_, kLedger).mark_futile(pending_reason(wish));
                      });
                  }});
    }
    if (!pending.empty()) plan_activation(plan, card, pending);
}

void ProtocolSwitcher::refuse_port_in_use(const ProtocolWish& wish) const {
    if (settings_.allow_disconnect) return;
    Strings users;
    if (rdma::is_passed_through(host_.files, wish.function)) users.push_back(cat("a guest's function ", wish.function));
    Strings interfaces = rdma::read_interfaces_on_port(host_.files, wish.function, wish.port);
    for (const auto& vf : rdma::read_vfs(host_.files, wish.function)) {
        if (vf.is_passed_through() || vf.in_container) users.push_back(cat("the VF ", vf.address));
        interfaces.insert(interfaces.end(), vf.interfaces.begin(), vf.interfaces.end());
    }
    for (const auto& link : interfaces.empty() ? std::vector<net::Link>() : links_.list()) {
        const bool in_use = !link.addresses.empty() || link.has_ipv6_address || link.has_master ||
                            rdma::carries_other_interfaces(host_.files, link.name);
        if (in_use && has_item(interfaces, link.name)) users.push_back("the interface " + link.name);
    }
    if (users.empty()) return;
    throw Error(wish.place, ": switching ", wish, " to ", title_of(wish.protocol), " would take away ", join(users),
                ", which is in use. Free the port first, or set allow_disconnect ",
                "(infiniband_allow_disconnect in the role).");
}

std::string ProtocolSwitcher::obstacle_to_reset(const rdma::Card& card, const Wishes& pending) const {
    if (const auto failed = failed_resets_.find(card.address()); failed != failed_resets_.end()) {
        return "the reset failed: " + failed->second;
    }
    Strings users = firmware::find_card_users(host_, card, links_);
    for (const auto& name : firmware::busy_interfaces(card, links_)) add_once(users, "the interface " + name);
    // The ports that change have been judged already.
    for (const auto& wish : pending) {
        for (const auto& name : rdma::read_interfaces_on_port(host_.files, wish.function, wish.port)) {
            std::erase(users, "the interface " + name);
        }
    }
    if (!users.empty()) return "a reset would cut off " + join(users);
    const auto reason = card.needs_mlx4() ? std::nullopt : firmware::why_no_reset(host_, card.address());
    return reason ? "it cannot be reset: " + *reason : "";
}

void ProtocolSwitcher::plan_activation(Plan& plan, const rdma::Card& card, const Wishes& pending) {
    const std::string obstacle = settings_.activate ? obstacle_to_reset(card, pending) : "";
    if (settings_.activate && obstacle.empty()) {
        plan.add({cat("reset ", card.address()), card.text(), "runs the old protocol\n", "runs the new protocol\n",
                  [this, card, pending] { reset(card, pending); }});
        return;
    }
    if (!obstacle.empty()) plan.warnings.push_back(cat("The protocol of ", card, " stays pending: ", obstacle));
    for (const auto& wish : pending) {
        plan.reboot_needs.push_back(
            {pending_reason(wish), "Power cycle the host.", obstacle.empty() ? "" : "; " + obstacle});
    }
}

void ProtocolSwitcher::reset(const rdma::Card& card, const Wishes& pending) {
    std::optional<std::string> failure;
    if (card.needs_mlx4()) {
        // A card that cannot mix protocols refuses the first write, but remembers it for the second.
        for (const auto& wish : pending) {
            try {
                rdma::set_mlx4_port_type(host_.files, wish.function, wish.port, wish.protocol);
                failure.reset();
            } catch (const Error& error) {
                failure = error.what();
            }
        }
    } else {
        failure = firmware::reset_card(host_, card.address());
    }
    const auto is_back = [&](const ProtocolWish& wish) { return running_protocol(host_.files, wish).has_value(); };
    if (!failure && !card.device_names.empty()) {
        wait_until(kDeviceReturns, [&] { return std::ranges::all_of(pending, is_back); });
    }
    failed_resets_[card.address()] = failure.value_or("the old protocol still runs");
}

}  // namespace ibkit::tuning
