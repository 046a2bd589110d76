#include "bringup/stages/prepare.h"
#include "results/module_results.h"

namespace ibkit::bringup {
namespace {

const Strings kInstallSteps{"ib_repo",
                            "ib_ofed",
                            "ib_bundle mft",
                            "ib_bundle hpcx",
                            "ib_bundle ufm_telemetry",
                            "ib_hca_fw",
                            "ib_tuning protocols",
                            "ib_sriov firmware"};

// The host has no mstflint yet to read the images with.
std::vector<CardRow> unread_cards(const ClusterHost& host) {
    Strings psids;
    for (const Json& item : as_list(host.variables["infiniband_firmware_psid"])) {
        for (const auto& psid : item.is_null() ? Strings() : split(plain_text(item), ',')) psids.push_back(trim(psid));
    }
    std::vector<CardRow> cards;
    for (const AdapterFacts& adapter : host.adapters()) {
        if (adapter.pci_address.empty()) continue;
        const auto slot_of = [](const std::string& address) { return address.substr(0, address.rfind('.')); };
        auto card = std::ranges::find(cards, slot_of(adapter.pci_address),
                                      [&](const CardRow& one) { return slot_of(one.pci_address); });
        if (card == cards.end()) {
            const bool is_covered = psids.empty() || has_item(psids, adapter.psid);
            card = cards.insert(card, {adapter.pci_address,
                                       {},
                                       is_covered ? CardStatus::unknown : CardStatus::uncovered,
                                       adapter.psid,
                                       {},
                                       adapter.firmware_version});
        }
        card->devices.push_back(adapter.name);
    }
    return cards;
}

std::vector<CardRow> cards_after(const ClusterHost& host, const ModuleResult& result) {
    const ModuleResult preview = host.dry_run["ib_hca_fw"];
    if (!result.has("cards") && !preview.has("cards")) return unread_cards(host);
    auto cards = read_card_rows((result.has("cards") ? result : preview).json);
    for (CardRow& card : cards) {
        if (!result.has("cards")) card.actions.clear();
        // In check mode, a card is still outdated after a module that went well.
        if (card.status == CardStatus::outdated && (result.failed() || !result.has("cards")))
            card.status = result.failed() ? CardStatus::failed : CardStatus::waiting;
    }
    return cards;
}

std::vector<VersionRow> versions_after(const ClusterHost& host, const ModuleResult& preview,
                                       const ModuleResult& result) {
    auto rows = read_versions((result.has("versions") ? result : preview).json);
    for (VersionRow& row : rows) {
        if (row.status == VersionStatus::planned && !result.has("versions"))
            row.status = result.failed() ? VersionStatus::failed : VersionStatus::waiting;
        // Before the repository is set up, the module cannot tell what a new driver takes.
        if (row.kind == VersionKind::driver && row.status == VersionStatus::planned && row.needs == Needs::nothing &&
            result.lacks_prerequisite() && !host.adapters().empty())
            row.needs = host.variables.is_on("infiniband_allow_driver_reload") ? Needs::reload : Needs::reboot;
        if (row.needs != Needs::nothing) row.cuts = {host.name};
    }
    return rows;
}

}  // namespace

RecordData prepared_data(const ClusterHost& host, const ModuleResults& results) {
    RecordData data;
    for (const auto& label : kInstallSteps) {
        std::ranges::copy(read_changes(results[label].json), std::back_inserter(data.changes));
        std::ranges::copy(versions_after(host, host.dry_run[label], results[label]), std::back_inserter(data.versions));
    }
    const auto is_planned_driver = [](const VersionRow& row) {
        return row.kind == VersionKind::driver && row.status == VersionStatus::planned;
    };
    if (results["ib_ofed"].is("runs_installer") && std::ranges::any_of(data.versions, is_planned_driver)) {
        // Check mode sees the MFT of before.
        for (VersionRow& row : data.versions) {
            if (row.kind != VersionKind::mft || row.status != VersionStatus::current) continue;
            row.status = VersionStatus::planned;
            row.message = "MLNX_OFED's installer replaces MFT, so it is installed again.";
        }
    }
    if (host.dry_run.has("ib_hca_fw")) data.cards = cards_after(host, results["ib_hca_fw"]);
    data.protocols_pending = results["ib_tuning protocols"].is("reboot_required");
    return data;
}

void activate_versions(const ClusterHost& host, const ModuleResults& results, RecordData& data) {
    for (const CardRow& now : read_card_rows(results["ib_hca_fw"].json)) {
        const auto card = std::ranges::find(data.cards, now.pci_address, &CardRow::pci_address);
        if (card == data.cards.end()) continue;
        card->status = now.status;
        card->running_version = now.running_version;
    }
    for (VersionRow& row : data.versions) {
        if (row.status != VersionStatus::pending || !host.reboot_reasons.empty()) continue;
        row.status = VersionStatus::updated;
        row.current = row.target;
        row.message.clear();
    }
}

void add_first_part(const RecordData& first, RecordData& second) {
    second.changes.insert(second.changes.begin(), first.changes.begin(), first.changes.end());
    // The second part finds the software current, but the run has installed it.
    for (const VersionRow& installed : first.versions) {
        for (VersionRow& row : second.versions) {
            if (installed.status == VersionStatus::updated && row.kind == installed.kind && row.name == installed.name)
                row = installed;
        }
    }
}

}  // namespace ibkit::bringup
