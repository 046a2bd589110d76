#pragma once

#include <set>

#include "firmware/images.h"
#include "rdma/cards.h"
#include "results/version_row.h"
#include "system/plan.h"

namespace ibkit::firmware {

struct CardState {
    rdma::Card card;
    std::optional<Firmware> firmware;
    std::optional<Image> image;
    std::string error;  // why `firmware` is empty

    CardStatus status() const;
};

// A card that refuses the tool is recorded as such, and the others are still read.
std::vector<CardState> read_card_states(const Host& host, const std::vector<rdma::Card>& cards,
                                        const std::vector<Image>& images);

// The states as they will be once the outdated cards are burnt.
std::vector<CardState> after_burning(std::vector<CardState> states);

// Whether a burn that an earlier run started is still going on. The card cannot be read meanwhile.
bool is_being_burnt(const Host& host, const rdma::Card& card);

struct UpdateSettings {
    bool allow_downgrade = false;
    bool activate = false;
};

// Plans the burns, and then the resets. It remembers what it has tried, so that no card is reset twice.
class CardUpdater {
  public:
    // Gives what uses a card, so that a reset would cut it off.
    using CardUsers = std::function<Strings(const rdma::Card&)>;

    CardUpdater(const Host& host, UpdateSettings settings, CardUsers users)
        : host_(host), settings_(settings), users_(std::move(users)) {}

    Plan plan(const std::vector<CardState>& states);
    // What the plans so far do to this card.
    std::vector<ChangeKind> actions_on(const rdma::Card& card) const;
    // Of each step of those plans.
    const std::vector<ChangeKind>& step_kinds() const { return step_kinds_; }

  private:
    void burn(const std::vector<CardState>& states);
    std::string obstacle_to_reset(const rdma::Card& card) const;
    void plan_activation(Plan& plan, const CardState& state, const Version& version, bool now);

    const Host& host_;
    UpdateSettings settings_;
    CardUsers users_;
    std::map<rdma::PciAddress, std::string> failed_resets_;
    std::set<rdma::PciAddress> touched_;  // burnt or reset in this run
    std::map<rdma::PciAddress, std::set<ChangeKind>> actions_;
    std::vector<ChangeKind> step_kinds_;
};

inline constexpr std::string_view kFirmwareLedger = "ib_hca_fw";

}  // namespace ibkit::firmware
