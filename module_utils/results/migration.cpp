#include "results/migration.h"

namespace ibkit {
namespace {

ChangeKind kind_of_old_change(const std::string& text) {
    if (text == "reboot") return ChangeKind::reboot;
    if (text.starts_with("burn ")) return ChangeKind::burn;
    return text.starts_with("reset ") ? ChangeKind::reset : ChangeKind::other;
}

SkipCause cause_of_old_reason(const std::string& reason) {
    if (reason == "It is in skip_checks.") return SkipCause::skip_checks;
    if (reason == "The cabling: no plan is given as expected.") return SkipCause::no_cabling_plan;
    if (reason.starts_with("No rate_gbps was given")) return SkipCause::no_expected_rate;
    const bool unasked = reason.starts_with("No addresses were given") ||
                         reason.ends_with("set cable_details to all.") ||
                         reason == "No other host's address was given.";
    return unasked ? SkipCause::not_asked_for : SkipCause::other;
}

}  // namespace

// The checks of an adapter started their message with "mlx5_0" or "mlx5_0 port 1".
void locate_old_host_finding(Finding& finding) {
    const Strings start = words(finding.message);
    if (finding.location != Location() || start.size() < 3 || finding.message.starts_with("This check")) return;
    if (finding.check == "pcie") finding.location.device = start[0];
    const auto port = start[1] == "port" ? parse_integer<int>(start[2]) : std::nullopt;
    if (finding.check.starts_with("port_") && port) finding.location = {{"", start[0], *port}};
}

void recover_from_old_sentences(Record& record, const Json& stored) {
    if (stored.contains("change_kinds")) return;
    RecordData& data = record.data;
    std::erase_if(data.skipped, [](const std::string& line) { return line.ends_with(": no image is named."); });
    for (NotChecked& item : data.not_checked) {
        if (item.cause == SkipCause::other) item.cause = cause_of_old_reason(item.reason);
    }
    for (Change& change : data.changes) {
        if (record.stage == "prepare" || record.stage == "reboot") change.kind = kind_of_old_change(change.text);
        if (change.kind != ChangeKind::burn && change.kind != ChangeKind::reset) continue;
        for (CardRow& card : data.cards) {
            if (contains(change.text, card.pci_address) && !has_item(card.actions, change.kind))
                card.actions.push_back(change.kind);
        }
    }
    if (record.stage != "host_checks") return;
    for (Finding& finding : data.findings) locate_old_host_finding(finding);
}

}  // namespace ibkit
