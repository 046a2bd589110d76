#include "firmware/card_update.h"

#include "firmware/toolset.h"
#include "system/job.h"
#include "system/lock.h"
#include "system/progress.h"

namespace ibkit::firmware {
namespace {

std::string pending_reason(const rdma::Card& card, const Version& version) {
    return cat("firmware ", version, " is on the flash of ", card.address(), " but not running");
}

Job burn_job(const Host& host, const rdma::Card& card) { return {host, cat("burn-", card.address())}; }

// Runs in the detached job, so that a kill of the module does not lose the note that a reboot will not help.
Output burn_and_note(const Host& host, const Command& command, const std::string& reason) {
    Output output = host.tools.run(command);
    if (output.ok() && contains(output.out, "Power cycle the device")) {
        const Descriptor lock = take_lock(host, "firmware-notes");  // the cards burn side by side
        RebootLedger(host, kFirmwareLedger).mark_futile(reason);
    }
    return output;
}

}  // namespace

CardStatus CardState::status() const {
    if (!firmware) return CardStatus::unreadable;
    if (!image) return CardStatus::uncovered;
    // By the flash, not by what runs: a card that waits for its reset must not be burnt again.
    if (firmware->version != image->firmware.version) return CardStatus::outdated;
    return firmware->running.value_or(firmware->version) == firmware->version ? CardStatus::up_to_date
                                                                              : CardStatus::pending;
}

std::vector<CardState> read_card_states(const Host& host, const std::vector<rdma::Card>& cards,
                                        const std::vector<Image>& images) {
    std::vector<CardState> states;
    for (const auto& card : cards) {
        CardState& state = states.emplace_back(CardState{card, {}, {}, ""});
        try {
            state.firmware = query_card(host, card.address());
        } catch (const Error& error) {
            state.error = error.what();
            continue;
        }
        // For these old cards the tool knows only the flash; the driver knows what runs.
        if (card.needs_mlx4() && card.running_firmware && !state.firmware->running) {
            state.firmware->running = Version(*card.running_firmware);
        }
        for (const auto& image : images) {
            if (image.firmware.psid == state.firmware->psid) state.image = image;
        }
    }
    return states;
}

std::vector<CardState> after_burning(std::vector<CardState> states) {
    for (auto& state : states) {
        if (!state.firmware || !state.image) continue;
        state.firmware->running = state.firmware->running.value_or(state.firmware->version);
        state.firmware->version = state.image->firmware.version;
    }
    return states;
}

bool is_being_burnt(const Host& host, const rdma::Card& card) { return burn_job(host, card).running(); }

Plan CardUpdater::plan(const std::vector<CardState>& states) {
    Plan plan;
    std::vector<CardState> outdated;
    Step burning;
    Strings names;
    for (const auto& state : states) {
        if (!state.firmware && touched_.contains(state.card.address())) {
            throw Error("The firmware of ", state.card, " cannot be read back after its update: ", state.error,
                        " Check the kernel's log, and run the task again before any reboot.");
        }
        if (!state.firmware) {
            plan.warnings.push_back(cat("The firmware of ", state.card, " cannot be read: ", state.error));
        } else if (!state.image) {
            plan.warnings.push_back(cat("No image covers ", state.card, " (PSID ", state.firmware->psid,
                                        "), which stays at ", state.firmware->version, "."));
        } else if (state.status() == CardStatus::outdated) {
            const Version& target = state.image->firmware.version;
            if (target < state.firmware->version && !settings_.allow_downgrade) {
                throw Error("The image ", state.image->origin, " holds firmware ", target, ", which is older than ",
                            state.firmware->version, " on ", state.card,
                            ". Use a newer image, or set allow_downgrade (infiniband_allow_downgrade in the role).");
            }
            outdated.push_back(state);
            names.push_back(cat(target, " onto ", state.card.address()));
            burning.before += cat(state.card, " ", state.firmware->psid, " ", state.firmware->version, "\n");
            burning.after += cat(state.card, " ", state.firmware->psid, " ", target, "\n");
        }
    }
    if (!outdated.empty()) {
        plan.add({"burn " + join(names), "flash", burning.before, burning.after, [this, outdated] { burn(outdated); }});
        step_kinds_.push_back(ChangeKind::burn);
        for (const auto& state : outdated) actions_[state.card.address()].insert(ChangeKind::burn);
    }
    for (const auto& state : states) {
        if (!state.image || state.status() == CardStatus::up_to_date) continue;
        // Going back to the version that still runs takes no reset.
        if (state.firmware && state.firmware->running == state.image->firmware.version) continue;
        plan_activation(plan, state, state.image->firmware.version, outdated.empty());
    }
    return plan;
}

std::vector<ChangeKind> CardUpdater::actions_on(const rdma::Card& card) const {
    const auto found = actions_.find(card.address());
    return found == actions_.end() ? std::vector<ChangeKind>()
                                   : std::vector(found->second.begin(), found->second.end());
}

std::string CardUpdater::obstacle_to_reset(const rdma::Card& card) const {
    if (const auto failed = failed_resets_.find(card.address()); failed != failed_resets_.end()) {
        return "the reset failed: " + failed->second;
    }
    if (const Strings users = users_(card); !users.empty()) return "a reset would cut off " + join(users);
    const auto reason = why_no_reset(host_, card.address());
    return reason ? "it cannot be reset: " + *reason : "";
}

// Resets wait for a plan without burns, so that they follow the read-back of the flash.
void CardUpdater::plan_activation(Plan& plan, const CardState& state, const Version& version, bool now) {
    const rdma::Card& card = state.card;
    const std::string obstacle = settings_.activate ? obstacle_to_reset(card) : "";
    if (!settings_.activate || !obstacle.empty()) {
        plan.reboot_needs.push_back(
            {pending_reason(card, version), "Power cycle the host.", obstacle.empty() ? "" : "; " + obstacle});
        if (!obstacle.empty()) plan.warnings.push_back(cat("The firmware of ", card, " stays pending: ", obstacle));
    } else if (now) {
        plan.add({cat("reset ", card.address()), card.text(), "runs the old firmware\n", cat("runs ", version, "\n"),
                  [this, address = card.address()] {
                      touched_.insert(address);
                      failed_resets_[address] = reset_card(host_, address).value_or("the old firmware still runs");
                  }});
        step_kinds_.push_back(ChangeKind::reset);
        actions_[card.address()].insert(ChangeKind::reset);
    }
}

void CardUpdater::burn(const std::vector<CardState>& states) {
    const auto reason_of = [](const CardState& state) {
        return pending_reason(state.card, state.image.value().firmware.version);
    };
    for (const auto& state : states) RebootLedger(host_, kFirmwareLedger).forget(reason_of(state));
    std::vector<Job> jobs;
    for (const auto& state : states) {
        const Command command = burn_command(host_, state.card.address().text(), state.image.value().path);
        touched_.insert(state.card.address());
        jobs.emplace_back(burn_job(host_, state.card)).start([&] {
            return burn_and_note(host_, command, reason_of(state));
        });
    }
    Progress progress(host_, "ib_hca_fw");
    progress.say("burning " + counted(jobs.size(), "card"));
    Strings failures;
    for (size_t index = 0; index < jobs.size(); ++index) {
        const Output output = jobs[index].collect();
        if (output.ok()) continue;
        failures.push_back(cat("Burning ", states[index].card, " failed: ", tool_errors(output)));
        if (contains(failures.back(), "pending reset")) {
            failures.back() += " The card takes no second image before it has loaded the first: reboot the host.";
        }
    }
    if (!failures.empty()) {
        throw Error(join(failures, " "),
                    " A failed burn leaves the old firmware in use. Cure the cause and run the task again.");
    }
}

}  // namespace ibkit::firmware
