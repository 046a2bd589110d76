#include "tuning/protocol_task.h"

#include <algorithm>
#include <utility>

namespace ibkit::tuning {

std::vector<ProtocolRequest> read_protocols(const IbTuningOptions& options) {
    std::vector<ProtocolRequest> requests;
    for (const auto& item : options.port_protocols) {
        ProtocolRequest& request = requests.emplace_back();
        request.place = item.place();
        request.device = item.word(item.device);
        if (const auto& text = item.pci_address) {
            request.pci_address = rdma::PciAddress::from_option(item.place_of(item.pci_address), *text);
        }
        if (const auto& text = item.slot) {
            request.slot = rdma::NicName::from_option(item.place_of(item.slot), *text);
        }
        if (const auto port = item.within(item.port, 1, 2)) request.port = static_cast<int>(*port);
        if (item.protocol == "ethernet") request.protocol = rdma::LinkLayer::ethernet;
    }
    return requests;
}

void converge_protocols(Task& task, const IbTuningOptions& options, const std::vector<ProtocolWish>& wishes,
                        const HostTuning& rest) {
    for (const auto& card : rdma::read_cards(task.host.files)) {
        const auto is_on_card = [&](const ProtocolWish& wish) { return card.has(wish.function); };
        if (std::ranges::any_of(wishes, is_on_card)) task.lock(card.lock_name());
    }
    const auto links = net::kernel_links();
    ProtocolSwitcher switcher(task.host, *links, {options.activate, options.allow_disconnect});
    bool checked = false;
    const auto needs = task.converge([&] {
        Plan plan = switcher.plan(wishes);
        // The rest is planned after the reset, which makes new devices, but must be refused before it.
        if (!std::exchange(checked, true) && !plan.steps.empty()) rest.plan(task, wishes);
        return plan;
    });
    task.ask_for_reboot(kLedger, needs);
}

}  // namespace ibkit::tuning
