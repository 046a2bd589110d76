// How an upgrade ends.
#include "bringup/fabrics.h"
#include "bringup/scope.h"
#include "bringup/stages/upgrade.h"
#include "bringup/survey.h"
#include "report/wording.h"

namespace ibkit::bringup {
namespace {

// Hosts of which the same is said share a line.
class HostLines {
  public:
    void add(const std::string& host, const std::string& text) { hosts_[text].push_back(host); }
    bool empty() const { return hosts_.empty(); }

    void write(const char* label, Strings& lines) const {
        constexpr size_t kMostOfAKind = 20;
        size_t count = 0;
        for (const auto& [text, hosts] : hosts_) {
            if (++count <= kMostOfAKind)
                lines.push_back(cat(label, report::fold_names(hosts, hosts.size()), ": ", text));
        }
        if (count > kMostOfAKind) lines.push_back(cat("... and ", count - kMostOfAKind, " more"));
    }

  private:
    std::map<std::string, Strings> hosts_;
};

// It moves the whole cluster's baseline, also with --limit, since that is the one that the nightly check goes by.
std::string excuse_restarts(Job& job) {
    UpgradeState& upgrade = job.state.upgrade;
    if (!upgrade.owes_scan || job.settings.check_mode) return "";
    if (job.variables().is_on("infiniband_scan_fabric")) {
        const bool is_partial = std::exchange(job.settings.is_partial, false);
        if (manager_in_maintenance(job).empty() || names_own_port(job)) {
            job.settings.report_folder += "/upgrade";
        } else {  // the controller's copies are the baseline meanwhile
            job.settings.report_folder = job.local_path(job.variables().text("infiniband_report_dir"));
            inherit_snapshots(job);
        }
        const Survey survey = survey_fabrics(job, Scan::discover);
        job.settings.is_partial = is_partial;
        if (survey.scans.empty() || !survey.unreached.empty()) {
            return cat("Not every fabric was scanned, so the next nightly check may take the reboots for flaps. Run ",
                       "the upgrade again. ", survey.failure.failed() ? survey.failure.message() : "");
        }
    }
    upgrade.owes_scan = false;
    return "";
}

std::string upgrade_in_words(const Job& job, const ClusterHost& host, const RecordData& data) {
    Strings parts;
    for (const VersionRow& row : data.versions) {
        if (row.status == VersionStatus::current) continue;
        parts.push_back(
            cat(row.name, " from ", row.current.value_or("none"), " to ", row.target.value_or("the newest")));
    }
    for (const CardRow& card : data.cards) {
        if (card.status == CardStatus::up_to_date || card.status == CardStatus::uncovered) continue;
        add_once(parts, cat("adapter ", card.psid.value_or(card.pci_address), " from ",
                            card.running_version.value_or("unknown"), " to ", card.image_version.value_or("unknown")));
    }
    for (const auto& reason : host.reboot_reasons) parts.push_back(cat("a reboot (", reason, ")"));
    if (parts.empty()) parts.emplace_back(needs_change(job, host) ? "its driver and settings" : "only its check");
    return join(parts, "; ");
}

// Why a host that has not failed is not done; in check mode, empty unless a real run would not get to it.
std::string why_not_upgraded(Job& job, const std::string& host) {
    const UpgradeState& upgrade = job.state.upgrade;
    if (!job.state.rollout.stop.empty()) return job.state.rollout.stop;
    const auto is_stuck = [&](const std::string& name) {
        if (!job.cluster.is(name, Standing::in_run)) return true;
        const Record& record = job.record(job.cluster.host(name));
        return !record.ok() || record.data.verdict.has_value();
    };
    if (!upgrade.held.contains(host) &&
        std::cmp_greater_equal(std::ranges::count_if(upgrade.held, is_stuck), upgrade.limit)) {
        return cat("infiniband_max_out_of_service allows ", counted(upgrade.limit, "host"), ", and ",
                   report::fold_names({upgrade.held.begin(), upgrade.held.end()}),
                   " already counts. Run return_to_service for what is drained, or raise the limit.");
    }
    if (job.settings.check_mode) return "";
    const bool follows = upgrade.managers.contains(host) || !upgrade.unfinished.empty();
    return cat(follows ? "It, or a host that must go before it," : "It", " was still busy after ",
               counted(upgrade.waited / 60, "minute"),
               " of waiting (infiniband_busy_wait_minutes). Run the upgrade again.");
}

struct UpgradeLines {
    HostLines errors, warnings, left, planned;
    Strings upgraded, current, theirs;

    void add(Job& job, ClusterHost& host) {
        const Record& record = job.record(host);
        if (host.drain == Drain::found_drained) theirs.push_back(host.name);
        if (!record.ok()) return errors.add(host.name, record.message);
        if (record.data.verdict) {
            (record.data.disturbed ? upgraded : current).push_back(host.name);
            for (const Finding& finding : record.data.findings) warnings.add(host.name, finding.message);
            add_unread_cards(host.name, record.data);
        } else if (const std::string why = why_not_upgraded(job, host.name); !why.empty()) {
            left.add(host.name, why);
        } else {
            planned.add(host.name, upgrade_in_words(job, host, record.data));
        }
    }

    void add_unread_cards(const std::string& host, const RecordData& data) {
        for (const CardRow& card : data.cards) {
            if (card.status == CardStatus::uncovered)
                warnings.add(host, cat("No image is for the adapter ", card.psid.value_or(card.pci_address), "."));
            if (card.status == CardStatus::unreadable)
                warnings.add(host, cat("The firmware of the card ", card.pci_address, " cannot be read."));
        }
    }
};

}  // namespace

void sum_up_upgrade(Job& job) {
    const UpgradeState& upgrade = job.state.upgrade;
    const std::string unscanned = excuse_restarts(job);
    if (!list_held_hosts(job)) job.warn("The manager host's list of the hosts that are out of service is out of date.");
    UpgradeLines hosts;
    for (ClusterHost* host : job.cluster.in_run()) hosts.add(job, *host);

    job.state.fails = !hosts.errors.empty() || !hosts.left.empty();
    const bool warns = !hosts.warnings.empty() || !hosts.planned.empty() || !unscanned.empty();
    const char* verdict = job.state.fails ? "fail" : warns ? "warn" : "pass";
    Strings& lines = job.state.summary = {cat("Verdict: ", verdict)};
    const auto list = [&](const char* label, const Strings& names) {
        if (!names.empty()) lines.push_back(label + report::fold_names(names, names.size()));
    };
    hosts.planned.write("Would upgrade ", lines);
    if (!hosts.planned.empty())
        lines.push_back(cat("Each is drained, and rebooted if it needs that. At most ", counted(upgrade.limit, "host"),
                            " would be out of service at a time. Busy hosts would be asked every ",
                            job.variables().number("infiniband_busy_poll_seconds"), " s, for up to ",
                            counted(job.variables().number("infiniband_busy_wait_minutes"), "minute"), "."));
    list("Upgraded: ", hosts.upgraded);
    list("At their target already: ", hosts.current);
    hosts.errors.write("error: ", lines);
    hosts.left.write("error: Not upgraded: ", lines);
    hosts.warnings.write("warning: ", lines);
    if (!unscanned.empty()) lines.push_back("warning: " + unscanned);
    list("Left out of service: ", {upgrade.held.begin(), upgrade.held.end()});
    list("Drained by somebody else, and not resumed: ", hosts.theirs);
    update_scope_record(job);
    for (const auto& line : job.cluster.fabric().find("scope")->data.skipped) lines.push_back("Not checked: " + line);
    if (!hosts.upgraded.empty()) lines.emplace_back("Not checked: Bandwidth and latency (an upgrade makes no load).");
    job.result["artifacts"] = {{"infiniband_verdict", verdict}, {"infiniband_report_summary", lines}};
}

}  // namespace ibkit::bringup
