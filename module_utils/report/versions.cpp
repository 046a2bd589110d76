#include "report/versions.h"

#include <span>

#include "report/wording.h"

namespace ibkit::report {
namespace {

std::string state_of(const VersionRow& row) {
    if (row.status == VersionStatus::uncovered) return "is covered by no image.";
    if (row.status == VersionStatus::pending)
        return cat("has ", row.target.value_or("a new version"), " written, but not active.");
    return cat(row.status == VersionStatus::waiting ? "still waits for " : "could not be brought to ",
               row.target.value_or("its target"), ".");
}

void add_version(Report& report, DeviceVersion row, const std::string& stage) {
    using enum VersionStatus;
    if (has_item(std::vector{failed, pending, waiting, uncovered}, row.status)) {
        const std::string own = row.message.empty()               ? cat(row.name, " ", state_of(row))
                                : contains(row.message, row.name) ? row.message
                                                                  : cat(row.name, ": ", row.message);
        Fault fault{{"firmware_" + name_of(row.status),
                     row.status == failed ? Severity::error : Severity::warning,
                     cat(row.host, row.host.empty() ? "" : ": ", own),
                     {{row.host}}},
                    Area::firmware};
        fault.stage = stage;
        fault.subject = row.host.empty() ? row.name : row.host;
        if (row.status != failed)
            fault.pattern = cat(": ", replaced(own, row.name, cat("this ", lower(kind_in_words(row.kind)))));
        report.findings.push_back(std::move(fault));
    }
    report.versions.push_back(std::move(row));
}

// "0000:41:00.1" is a function of the card "0000:41:00.0".
std::string card_of(const std::string& address) { return address.substr(0, address.rfind('.')); }

// The first function of each card.
std::map<std::string, const InstalledVersions::Adapter*> adapters_seen(const InstalledVersions& installed) {
    std::map<std::string, const InstalledVersions::Adapter*> cards;
    for (const auto& device : installed.devices) {
        if (device.firmware_version) cards.emplace(card_of(device.pci_address.value_or(device.name)), &device);
    }
    return cards;
}

void add_card_finding(Report& report, const std::string& host, const CardRow& card) {
    const bool uncovered = card.status == CardStatus::uncovered;
    if (!uncovered && !card.error) return;
    const std::string rest =
        cat(" card ", card.pci_address, " (PSID ", card.psid.value_or("unknown"), ")",
            uncovered ? " is covered by no firmware image." : " cannot be read: " + card.error.value_or(""));
    report.findings.push_back(
        {{uncovered ? "firmware_uncovered" : "firmware_unreadable", Severity::warning, host + rest, {{host}}},
         Area::firmware,
         rest,
         host});
    report.findings.back().stage = "prepare";
}

VersionStatus status_of(const CardRow& card) {
    switch (card.status) {
        case CardStatus::up_to_date:
            return card.actions.empty() ? VersionStatus::current : VersionStatus::updated;
        case CardStatus::outdated:
            return VersionStatus::planned;
        case CardStatus::pending:
            return VersionStatus::pending;
        case CardStatus::uncovered:
            return VersionStatus::uncovered;
        case CardStatus::failed:
            return VersionStatus::failed;
        case CardStatus::waiting:
            return VersionStatus::waiting;
        case CardStatus::unreadable:
        case CardStatus::unknown:
            break;
    }
    return VersionStatus::unknown;
}

DeviceVersion card_row(const std::string& host, const CardRow& card) {
    DeviceVersion row{{VersionKind::adapter, card.devices.empty() ? card.pci_address : card.devices[0],
                       card.psid.value_or(""), card.running_version, card.image_version, status_of(card)},
                      host};
    if (card.status == CardStatus::unreadable) {
        row.message = card.error.value_or("");
    } else if (card.status != CardStatus::up_to_date && card.status != CardStatus::uncovered) {
        row.needs = has_item(card.actions, ChangeKind::reset) ? Needs::reset : Needs::reboot;
        row.cuts = {host};
    }
    return row;
}

}  // namespace

const RecordData& data_of_stage(const Stages& stages, const std::string& stage) {
    static const RecordData nothing;
    const auto found = stages.find(stage);
    return found == stages.end() ? nothing : found->second->data;
}

void add_host_versions(Report& report, const std::string& host, const Stages& stages) {
    // The stage prepare makes its record before the reboot that activates what it wrote.
    const RecordData& reboot = data_of_stage(stages, "reboot");
    const bool rebooted = has_change(reboot.changes, ChangeKind::reboot) && reboot.reboot_reasons.empty();
    const auto settle = [&](VersionRow& row) {
        if (!rebooted || row.status != VersionStatus::pending) return;
        row.status = VersionStatus::updated;
        row.current = row.target;
        row.message.clear();
    };

    const size_t first_own = report.versions.size();
    for (const auto& [stage, record] : stages) {
        for (VersionRow row : record->data.versions) {
            if (stage == "prepare") settle(row);
            add_version(report, {std::move(row), host}, stage);
        }
    }

    const auto own = std::span(report.versions).subspan(first_own);
    const auto installed = data_of_stage(stages, "host_checks").installed.value_or(InstalledVersions());
    if (std::ranges::count(own, VersionKind::driver, &DeviceVersion::kind) == 0 && installed.driver)
        report.versions.push_back({{VersionKind::driver, "", installed.module.value_or(""), installed.driver}, host});
    if (installed.kernel) report.versions.push_back({{VersionKind::kernel, "", "", installed.kernel}, host});

    auto seen = adapters_seen(installed);
    // The nightly check has its own findings about them.
    const bool is_prepared = stages.contains("prepare");
    for (const CardRow& card : data_of_stage(stages, is_prepared ? "prepare" : "host_checks").cards) {
        if (is_prepared) add_card_finding(report, host, card);
        DeviceVersion row = card_row(host, card);
        settle(row);
        if (const auto device = seen.extract(card_of(card.pci_address)))
            row.current = device.mapped()->firmware_version;
        report.versions.push_back(std::move(row));
    }
    for (const auto& [card, device] : seen) {
        report.versions.push_back(
            {{VersionKind::adapter, device->name, device->psid.value_or(""), device->firmware_version}, host});
    }
}

void add_fabric_versions(Report& report, const Record& record) {
    for (const VersionRow& row : record.data.versions) add_version(report, {row}, record.stage);
}

void mark_odd_versions(std::vector<DeviceVersion>& versions) {
    std::map<std::pair<VersionKind, std::string>, std::map<std::string, size_t>> counts;
    // However many have a version that is known to be wrong, they make no other one odd.
    const auto is_off_target = [](const DeviceVersion& row) {
        using enum VersionStatus;
        return has_item(std::vector{planned, pending, failed, waiting}, row.status) && row.current != row.target;
    };
    for (const DeviceVersion& row : versions) {
        if (row.current && !is_off_target(row)) counts[{row.kind, row.model}][*row.current] += row.count;
    }
    for (DeviceVersion& row : versions) {
        if (!row.current || (row.target && row.is_settled())) continue;
        auto& alike = counts[{row.kind, row.model}];
        const size_t own = is_off_target(row) ? 0 : alike[*row.current];
        // Of two equally common versions neither is the rule, so both are marked.
        row.odd = std::ranges::any_of(
            alike, [&](const auto& other) { return other.first != *row.current && other.second >= own; });
    }
}

}  // namespace ibkit::report
