#include "ansible/task.h"
#include "firmware/card_update.h"
#include "firmware/card_users.h"
#include "firmware/flash_updater.h"
#include "firmware/image_options.h"
#include "system/error.h"

namespace ibkit {
namespace {
using firmware::CardState;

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

void describe(Json& result, const std::vector<CardState>& states) {
    result["cards"] = result["uncovered"] = result["pending"] = Json::array();
    for (const auto& state : states) {
        const auto& flash = state.firmware;
        const std::string address = state.card.address().text();
        result["cards"].push_back({{"pci_address", address},
                                   {"devices", state.card.device_names},
                                   {"status", name_of(state.status())},
                                   {"psid", flash ? Json(flash->psid) : or_null(state.card.psid)},
                                   {"flash_version", flash ? Json(flash->version.text()) : Json()},
                                   {"running_version", flash ? Json(flash->running.value_or(flash->version).text())
                                                             : or_null(state.card.running_firmware)},
                                   {"image_version", state.image ? Json(state.image->firmware.version.text()) : Json()},
                                   {"error", flash ? Json() : Json(state.error)}});
        if (state.status() == CardStatus::uncovered) result["uncovered"].push_back(address);
        if (state.status() == CardStatus::pending) result["pending"].push_back(address);
    }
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

void update_in_band(Task& task) {
    const Options& options = task.options;
    if (options.flag("activate")) {
        throw Error("activate and in_band do not go together: only its own host can reset a card. Drop one.");
    }
    const auto images = firmware::prepare_images(task.host, firmware::read_image_requests(options));
    firmware::AdapterUpdater updater(task.host, firmware::select_images(images, options.texts("psid")),
                                     options.flag("allow_downgrade"), options.texts("devices"), task.check_mode);
    firmware::run_rollout(task, "adapter", updater);
}

}  // namespace

void run_module(Task& task) {
    const Options& options = task.options;
    if (options.flag("in_band")) return update_in_band(task);
    // Ignoring one of these would burn cards that the user meant to spare.
    for (const char* option : {"exclude", "maintenance", "device", "port", "guid"}) {
        if (options.has(option) && options.raw(option) != "" && !options.raw(option).empty())
            throw Error(option, " needs in_band. Name this host's cards in devices.");
    }
    const auto requests = firmware::read_image_requests(options);
    const Strings psids = options.texts("psid");
    const Strings names = options.texts("devices");
    const auto cards = select_cards(rdma::read_cards(task.host.files), names);
    for (const auto& card : cards) task.lock(card.lock_name());
    const auto images = firmware::select_images(firmware::prepare_images(task.host, requests), psids);

    // A real run has waited for its turn by now.
    for (const auto& card : task.check_mode ? cards : std::vector<rdma::Card>()) {
        if (!firmware::is_being_burnt(task.host, card)) continue;
        task.result["changed"] = task.result["unknown"] = true;
        task.result["msg"] = cat("What a real run would change is unknown: ", card, " is being burnt.");
        return;
    }

    const auto links = net::kernel_links();
    firmware::CardUpdater updater(
        task.host, {options.flag("allow_downgrade"), options.flag("activate")},
        [&](const rdma::Card& card) { return firmware::find_card_users(task.host, card, *links); });
    std::vector<CardState> states;
    const auto read = [&] {
        states = firmware::read_card_states(task.host, cards, images);
        describe(task.result, states);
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
            needs = task.converge([&] { return updater.plan(firmware::after_burning(states)); });
        }
        task.ask_for_reboot(firmware::kFirmwareLedger, needs);
    } catch (const Error&) {
        if (task.result["changed"] == true) read();  // one card's failure must not hide where the others stand
        throw;
    }
}

}  // namespace ibkit
