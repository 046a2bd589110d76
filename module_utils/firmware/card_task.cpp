#include "firmware/card_task.h"

#include "firmware/card_update.h"
#include "firmware/card_users.h"
#include "firmware/flash_updater.h"
#include "firmware/image_options.h"
#include "results/module_results.h"
#include "system/error.h"

namespace ibkit::firmware {
namespace {

std::vector<rdma::Card> select_cards(const std::vector<rdma::Card>& cards, const Strings& names) {
    if (names.empty()) return cards;
    const auto is_named = [](const rdma::Card& card, const std::string& name) {
        const auto address = rdma::PciAddress::parse(name);
        return address ? card.has(*address) : has_item(card.device_names, name);
    };
    std::vector<rdma::Card> selected;
    Strings present;
    for (const auto& card : cards) {
        present.push_back(card.text());
        if (std::any_of(names.begin(), names.end(), [&](const auto& name) { return is_named(card, name); }))
            selected.push_back(card);
    }
    for (const auto& name : names) {
        if (std::any_of(cards.begin(), cards.end(), [&](const auto& card) { return is_named(card, name); })) continue;
        throw Error("devices names ", name, ", which is not a card of this host. Its cards: ", listing(present), ".");
    }
    return selected;
}

// The functions share one flash, so the card is spared only if all its devices are.
bool is_excluded_card(const rdma::Card& card, const std::vector<rdma::Device>& devices, const Strings& exclude) {
    return std::ranges::all_of(card.functions, [&](const rdma::PciAddress& function) {
        const auto found = std::ranges::find(devices, std::optional(function), &rdma::Device::pci_address);
        if (found != devices.end()) return rdma::is_excluded(*found, exclude);
        rdma::Device nameless;
        nameless.pci_address = function;
        return !card.device_names.empty() || rdma::is_excluded(nameless, exclude);
    });
}

std::vector<rdma::Card> choose_own_cards(const Files& files, const IbHcaFwOptions& options) {
    const auto devices = rdma::read_devices(files);
    std::vector<rdma::Card> chosen;
    for (const auto& card : select_cards(rdma::read_cards(files, devices), options.devices)) {
        if (is_excluded_card(card, devices, options.exclude_local_devices)) {
            if (options.devices.empty()) continue;
            throw Error("devices names ", card, ", which exclude_local_devices excludes. Take it out of one of them.");
        }
        const bool is_named = !options.devices.empty() || has_item(options.psid, card.psid.value_or(""));
        if (is_named || !card.is_nvlink_bridge) chosen.push_back(card);
    }
    return chosen;
}

CardRow row_of_card(const CardState& state, const CardUpdater& updater) {
    CardRow row{.pci_address = state.card.address().text(),
                .devices = state.card.device_names,
                .status = state.status(),
                .psid = state.card.psid,
                .running_version = state.card.running_firmware,
                .actions = updater.actions_on(state.card)};
    if (const auto& flash = state.firmware) {
        row.psid = flash->psid;
        row.flash_version = flash->version.text();
        row.running_version = flash->running.value_or(flash->version).text();
    } else {
        row.error = state.error;
    }
    if (state.image) row.image_version = state.image->firmware.version.text();
    return row;
}

void describe_cards(Json& result, const std::vector<CardState>& states, const CardUpdater& updater) {
    result["cards"] = result["uncovered"] = result["pending"] = result["change_kinds"] = Json::array();
    for (const auto& state : states) {
        const CardRow row = row_of_card(state, updater);
        result["cards"].push_back(as_json(row));
        if (row.status == CardStatus::uncovered) result["uncovered"].push_back(row.pci_address);
        if (row.status == CardStatus::pending) result["pending"].push_back(row.pci_address);
    }
    // A failure leaves the last planned steps out of `changes`.
    for (size_t index = 0; index < result["changes"].size(); ++index)
        result["change_kinds"].push_back(name_of(updater.step_kinds().at(index)));
}

// A card that the user named has to end up at the image's version.
void refuse_named_cards_out_of_reach(const std::vector<CardState>& states, bool named_by_device, const Strings& psids) {
    for (const auto& state : states) {
        if (!state.firmware && (named_by_device || has_item(psids, state.card.psid.value_or("")))) {
            throw Error("The firmware of ", state.card, " cannot be read: ", state.error,
                        " To leave this card out, list the others in devices.");
        }
        if (named_by_device && state.firmware && !state.image) {
            throw Error("devices names ", state.card, ", but no image is for its PSID ", state.firmware->psid,
                        ". Add one, or leave the card out.");
        }
    }
}

}  // namespace

void update_cards_in_band(Task& task, const IbHcaFwOptions& options) {
    if (options.activate) {
        throw Error("activate and in_band do not go together: only its own host can reset a card. Drop one.");
    }
    const auto images = prepare_images(task.host, read_image_requests(options.images));
    AdapterUpdater updater(task.host, select_images(images, options.psid), options.allow_downgrade, options.devices,
                           task.check_mode);
    run_rollout(task, "adapter", updater);
}

void update_own_cards(Task& task, const IbHcaFwOptions& options) {
    // Ignoring one of these would burn cards that the user meant to spare.
    for (const char* option : {"exclude", "maintenance", "device", "port", "guid"}) {
        if (task.options.has(option) && task.options.raw(option) != "" && !task.options.raw(option).empty())
            throw Error(option, " needs in_band. Name this host's cards in devices.");
    }
    const auto requests = read_image_requests(options.images);
    const Strings& psids = options.psid;
    const Strings& names = options.devices;
    const auto cards = choose_own_cards(task.host.files, options);
    for (const auto& card : cards) task.lock(card.lock_name());
    const auto images = select_images(prepare_images(task.host, requests), psids);

    // A real run has waited for its turn by now.
    for (const auto& card : task.check_mode ? cards : std::vector<rdma::Card>()) {
        if (!is_being_burnt(task.host, card)) continue;
        task.result["changed"] = task.result["unknown"] = true;
        task.result["msg"] = cat("What a real run would change is unknown: ", card, " is being burnt.");
        return;
    }

    const auto links = net::kernel_links();
    CardUpdater updater(task.host, {options.allow_downgrade, options.activate},
                        [&](const rdma::Card& card) { return find_card_users(task.host, card, *links); });
    std::vector<CardState> states;
    const auto read = [&] {
        states = read_card_states(task.host, cards, images);
        describe_cards(task.result, states, updater);
    };
    try {
        auto needs = task.converge([&] {
            read();
            refuse_named_cards_out_of_reach(states, !names.empty(), psids);
            return updater.plan(states);
        });
        // Resets are planned only once the flash is right, which check mode has to suppose.
        const auto is_outdated = [](const CardState& state) { return state.status() == CardStatus::outdated; };
        if (task.check_mode && std::any_of(states.begin(), states.end(), is_outdated)) {
            needs = task.converge([&] { return updater.plan(after_burning(states)); });
        }
        describe_cards(task.result, states, updater);
        task.ask_for_reboot(kFirmwareLedger, needs);
    } catch (const Error&) {
        if (task.result["changed"] == true) read();  // one card's failure must not hide where the others stand
        throw;
    }
}

}  // namespace ibkit::firmware
