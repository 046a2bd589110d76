#include "results/migration.h"

namespace ibkit {
namespace {

ChangeKind kind_of_old_change(const std::string& text) {
    if (text == "reboot") return ChangeKind::reboot;
    if (text.starts_with("burn ")) return ChangeKind::burn;
    return text.starts_with("reset ") ? ChangeKind::reset : ChangeKind::other;
}

// The checks of an adapter started their message with "mlx5_0" or "mlx5_0 port 1".
void locate_old_host_finding(Finding& finding) {
    const Strings start = words(finding.message);
    if (finding.location != Location() || start.size() < 3) return;
    if (finding.check == "pcie") finding.location.device = start[0];
    const auto port = start[1] == "port" ? parse_integer<int>(start[2]) : std::nullopt;
    if (finding.check.starts_with("port_") && port) finding.location = {{"", start[0], *port}};
}

}  // namespace

void recover_from_old_sentences(Record& record, const Json& stored) {
    if (record.host.empty() || stored.contains("change_kinds")) return;
    RecordData& data = record.data;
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
    for (NotChecked& item : data.not_checked) {
        if (item.reason == "It is in skip_checks.") item.cause = SkipCause::skip_checks;
    }
}

}  // namespace ibkit
