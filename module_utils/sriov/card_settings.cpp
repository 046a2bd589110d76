#include "sriov/card_settings.h"

#include <algorithm>

#include "firmware/configuration.h"

namespace ibkit::sriov {
namespace {

// The firmware keeps one value for all of a card's ports: the largest that any of them needs.
struct CardWish {
    rdma::Card card;
    std::vector<const Port*> ports;
    bool enabled = false;
    int vf_count = 0;
};

// A port that the task does not list may have VFs of someone else's, which must still fit after the next boot.
void keep_unlisted_vfs(const Host& host, CardWish& wish) {
    for (const auto& function : wish.card.functions) {
        const bool listed = std::any_of(wish.ports.begin(), wish.ports.end(),
                                        [&](const Port* port) { return port->address == function; });
        const int count = listed ? 0 : rdma::read_vf_count(host.files, function).value_or(0);
        if (count == 0) continue;
        wish.vf_count = std::max(wish.enabled ? wish.vf_count : 0, count);
        wish.enabled = true;
    }
}

std::vector<CardWish> wishes(const Host& host, const std::vector<Port>& ports, const std::vector<rdma::Card>& cards) {
    std::vector<CardWish> all;
    for (const auto& card : cards) {
        CardWish wish{card, {}};
        for (const auto& port : ports) {
            if (!card.has(port.address)) continue;
            wish.ports.push_back(&port);
            wish.enabled |= port.request.enabled;
        }
        for (const Port* port : wish.ports) {
            if (port->request.enabled == wish.enabled) wish.vf_count = std::max(wish.vf_count, port->request.vf_count);
        }
        if (wish.ports.empty()) continue;
        keep_unlisted_vfs(host, wish);
        all.push_back(wish);
    }
    // Only a write tells a card's limit. With the largest first, a refusal comes before any card is changed.
    std::stable_sort(all.begin(), all.end(), [](const auto& a, const auto& b) { return a.vf_count > b.vf_count; });
    return all;
}

// A running ceiling above the wanted one serves as well, so lowering it is no reason to reboot.
bool is_in_effect(const Host& host, const CardWish& wish, firmware::Settings& settings) {
    // Old firmware does not tell its current values; the PCI function shows their effect.
    const int limit = rdma::read_vf_limit(host.files, wish.card.address()).value_or(0);
    const bool enabled = settings["SRIOV_EN"].current.value_or(limit) != 0;
    if (!wish.enabled) return !enabled;
    return wish.vf_count == 0 || (enabled && settings["NUM_OF_VFS"].current.value_or(limit) >= wish.vf_count);
}

std::string describe(long enabled, long vf_count) { return cat("SRIOV_EN=", enabled, " NUM_OF_VFS=", vf_count); }

}  // namespace

std::set<rdma::PciAddress> plan_card_settings(Plan& plan, const Host& host, const std::vector<Port>& ports,
                                              const std::vector<rdma::Card>& cards) {
    std::set<rdma::PciAddress> waiting;
    for (const auto& wish : wishes(host, ports, cards)) {
        const rdma::PciAddress address = wish.card.address();
        auto settings = firmware::query_settings(host, address, {"SRIOV_EN", "NUM_OF_VFS"});
        const long enabled = wish.enabled ? 1 : 0;
        const std::string wanted = describe(enabled, wish.vf_count);
        const std::string stored =
            describe(settings["SRIOV_EN"].next_boot.value_or(0), settings["NUM_OF_VFS"].next_boot.value_or(0));
        const std::string reason = cat(wanted, " is stored in the card ", address, " but not in effect");
        if (stored != wanted) {
            const auto store = [&host, address, reason, enabled, count = wish.vf_count] {
                RebootLedger(host, kLedger).forget(reason);
                firmware::store_settings(host, address, {{"SRIOV_EN", enabled}, {"NUM_OF_VFS", count}},
                                         [&] { RebootLedger(host, kLedger).mark_futile(reason); });
            };
            plan.add({cat("store ", wanted, " in ", address), cat("firmware of ", wish.card), stored + "\n",
                      wanted + "\n", store});
        }
        if (is_in_effect(host, wish, settings)) continue;
        plan.reboot_needs.push_back(
            {reason, cat("Reset the firmware (mstfwreset -d ", address, " -l 3 reset), or power cycle the host.")});
        for (const Port* port : wish.ports) {
            const int limit = rdma::read_vf_limit(host.files, port->address).value_or(0);
            if (port->vf_count() > limit) waiting.insert(port->address);
        }
    }
    return waiting;
}

}  // namespace ibkit::sriov
