#include "report/from_records.h"

#include "report/coverage.h"
#include "report/drift.h"
#include "report/not_checked.h"
#include "report/own_faults.h"
#include "report/pairs.h"
#include "report/soak.h"
#include "report/versions.h"
#include "report/wording.h"

namespace ibkit::report {
namespace {

Area area_of(const std::string& stage) {
    if (stage == "firmware") return Area::firmware;
    if (stage == "clusterkit") return Area::clusterkit;
    return has_item({"performance", "verify", "soak"}, stage) ? Area::performance : Area::hosts;
}

ScanSummary summary_of(const FabricScan& scan, const FabricSize& size) {
    const auto& master = scan.data.master;
    return {size,
            scan.data.finding_count,
            master ? cat(master->name, " (", master->guid, ", priority ", master->priority, ")")
                   : (scan.data.managers_known ? "" : "not known"),
            scan.fabric,
            scan.from,
            scan.data.checked};
}

// What a scan's result had no room for, or nothing. Its snapshot has that.
std::string unlisted_in(const RecordData& data) {
    size_t ends = 0;
    for (const Finding& finding : data.findings)
        ends += finding.is_cut() ? finding.end_count - finding.location.ends.size() : 0;
    Strings parts;
    if (data.finding_count > data.findings.size())
        parts.push_back(cat(data.finding_count - data.findings.size(), " more findings"));
    if (ends > 0) parts.push_back(cat(counted(ends, "more cable end"), " in the findings that are listed"));
    return join(parts, ", and ");
}

class RecordReader {
  public:
    RecordReader(const std::vector<Record>& records, const Strings& hosts, const Settings& settings)
        : settings_(settings), duplicates_(find_duplicates(claims_of(records))) {
        for (const auto& host : hosts) hosts_[host];
        for (const Record& record : records) {
            (record.host.empty() ? fabric_ : hosts_[record.host])[record.stage] = &record;
            report_.run = record.run;
        }
        lacks_master_ = settings.fabric && fabric_.contains("master") && lacks_master(*fabric_.at("master"));
        stopped_ = data_of_stage(fabric_, "firmware").stopped && !fabric_.at("firmware")->ok();
    }

    Report read() {
        report_.flow = settings_.flow;
        for (const auto& entry : hosts_) report_.hosts.push_back(entry.first);
        take_scope();
        if (fabric_.contains("input")) {
            add(Area::hosts, "input_refused", Severity::error, fabric_.at("input")->message);
            skip({"Every stage (the input was refused, and nothing was changed)."});
            return std::move(report_);
        }
        for (const Finding& finding : duplicates_.findings) report_.findings.push_back({finding});
        const Strings stages = host_stages();
        for (const auto& [host, own] : hosts_) follow_host(host, own, stages);

        if (settings_.check_mode && measures() && !left_out("verify"))
            skip({"Bandwidth and latency. Check mode measures nothing."});
        if (settings_.check_mode && !report_.changes.empty()) {
            skip({"The fabric and the hosts (the changes come first)."});
            take_fabric_stages();
        } else {
            take_scan();
            take_host_checks();
            take_fabric_stages();
            take_measurements();
        }
        if (settings_.check_mode && sets_hosts_up()) take_drift();
        take_coverage();
        report_.sort_findings();
        return std::move(report_);
    }

  private:
    bool halted() const { return lacks_master_ || stopped_; }
    bool is_return() const { return settings_.flow == Flow::return_to_service; }
    bool sets_hosts_up() const { return settings_.flow == Flow::bringup || is_return(); }
    bool runs(const char* stage) const { return sets_hosts_up() || has_item(settings_.required, stage); }
    bool measures() const { return runs("verify"); }
    bool left_out(std::string_view stage) const { return has_item(report_.skipped_stages, stage); }
    bool needs_record(const std::string& stage) const {
        return !left_out(stage) && !(settings_.check_mode && stage == "verify");
    }

    Strings host_stages() const {
        Strings stages;
        if (sets_hosts_up()) stages = {"check", "prepare", "reboot", "subnet_managers", "configure"};
        if (!halted() && runs("host_checks")) stages.emplace_back("host_checks");
        if (!halted() && measures()) stages.emplace_back("verify");
        return stages;
    }

    void add(Area area, std::string check, Severity severity, std::string message) {
        report_.findings.push_back({{std::move(check), severity, std::move(message)}, area});
    }

    // `rest` follows the host's name.
    Fault& add_for_host(const std::string& host, std::string check, Severity severity, const std::string& rest) {
        return report_.findings.emplace_back(
            Fault{{std::move(check), severity, host + rest, {{host}}}, Area::hosts, rest, host});
    }

    void skip(Skipped skipped) {
        if (skipped_.insert(skipped.text).second) report_.skipped.push_back(std::move(skipped));
    }

    void take_scope() {
        const RecordData& scope = data_of_stage(fabric_, "scope");
        report_.partial = scope.partial;
        report_.maintenance = scope.maintenance;
        report_.left_drained = scope.left_drained;
        report_.read_as = scope.read_as;
        report_.skipped_stages = scope.skipped_stages;
        // The summary has one line for them all.
        for (const auto& stage : scope.skipped_stages) skip({left_out_by_tags({stage}), false});
    }

    void take_findings(const Record& record) {
        const std::string& host = record.host;
        for (const Finding& finding : record.data.findings) {
            Fault fault{finding, check_named(finding.check).area.value_or(area_of(record.stage))};
            // The scan's findings are later replaced by the snapshot's, so no other stage may add to that area.
            if (fault.area == Area::fabric || record.stage == "scope") fault.area = area_of(record.stage);
            fault.stage = record.stage;
            if (!host.empty()) {
                if (fault.location.host.empty()) fault.location.host = host;
                fault.pattern = ": " + fault.message;
                fault.subject = host;
                fault.message = cat(host, ": ", fault.message);
            }
            report_.findings.push_back(std::move(fault));
        }
    }

    void take_work(const Record& record) {
        for (const Change& change : record.data.changes) report_.changes.push_back({change, record.host});
        for (const auto& text : record.data.skipped) skip({text});
    }

    void take_unfinished_work(const Record& record) {
        for (const auto& reason : record.data.reboot_reasons) {
            Strings& known = report_.reboot_reasons[record.host];
            if (has_item(known, reason)) continue;
            known.push_back(reason);
            const bool holds_it_back = is_return() && !settings_.check_mode;
            add_for_host(record.host, "reboot_pending", holds_it_back ? Severity::error : Severity::warning,
                         cat(" needs a reboot: ", reason, "."))
                .stage = record.stage;
        }
    }

    void take_failure(const Record& record) {
        const bool lost = record.status == RecordStatus::unreachable;
        const std::string what = cat(lost ? " was unreachable" : " failed", " in the stage ", record.stage);
        Fault& fault = add_for_host(record.host, lost ? "unreachable" : "stage_failed", Severity::error,
                                    cat(what, ": ", record.message));
        if (!lost) fault.stage = record.stage;
        // A module's message starts with the host's name, and ssh's holds its address.
        fault.pattern = lost ? what + "." : cat(what, ": ", replaced(record.message, record.host + ": ", ""));
    }

    // A host may be blocked by a stage that is not among those which every run has.
    static const Record& cause_of(const Record& record, const Stages& own, const Strings& stages) {
        for (const auto& [stage, other] : record.status == RecordStatus::blocked ? own : Stages()) {
            if (!other->ok() && other->status != RecordStatus::blocked && !has_item(stages, stage)) return *other;
        }
        return record;
    }

    // A host is followed to the first stage that it did not get through. Later records are of an earlier attempt.
    void follow_host(const std::string& host, const Stages& own, const Strings& stages) {
        Stages reached;
        const auto passes = [&](const Record& record) {
            reached[record.stage] = &record;
            take_work(record);
            take_unfinished_work(record);
            if (record.stage != "host_checks") take_findings(record);
            if (!record.ok() && !duplicates_.faults.contains(host)) take_failure(record);
            if (record.ok()) report_.stages[record.stage].insert(host);
            return record.ok();
        };
        bool finished = std::ranges::all_of(stages, [&](const std::string& stage) {
            if (own.contains(stage)) return passes(cause_of(*own.at(stage), own, stages));
            if (!needs_record(stage)) return true;
            // A host that is lost takes with it the records that were not yet collected.
            for (const auto& later : stages) {
                if (own.contains(later) && own.at(later)->status == RecordStatus::unreachable)
                    return passes(*own.at(later));
            }
            add_for_host(
                host, "stage_missing", Severity::error,
                cat(" has no record of the stage ", stage, ". Check that it is reachable, and run that stage."))
                .stage = stage;
            return false;
        });
        for (const auto& [stage, record] : own) {
            if (finished && !reached.contains(stage) && !halted() && sets_hosts_up()) finished = passes(*record);
        }
        if (own.contains("return")) report_.returns[own.at("return")->message].push_back(host);
        add_host_versions(report_, host, reached);
        if (reached.contains("host_checks") && reached.at("host_checks")->ok())
            checked_.push_back(reached.at("host_checks"));
        if (finished) finished_.insert(host);
    }

    void take_host_checks() {
        if (lacks_master_) skip({"Cabling, the hosts, bandwidth and latency (there is no subnet manager)."});
        if (stopped_) skip({"The hosts, bandwidth and latency (the stage firmware stopped the run)."});
        if (!runs("host_checks")) skip({"The hosts (`infiniband_health_check_hosts` is false)."});
        for (const Record* record : checked_) {
            report_.checked.insert(Area::hosts);
            report_.checked_hosts.insert(record->host);
            take_findings(*record);
            note_host_checks(report_, *record);
            for (const NotChecked& item : record->data.not_checked) skip(in_users_words(item));
        }
    }

    // The last scan has all that the earlier ones found and that still holds.
    void take_scan() {
        if (!settings_.fabric)
            return skip({"Cabling, switches and error counters (`infiniband_scan_fabric` is false)."});
        const bool ends_early = (stopped_ || left_out("health")) && !fabric_.contains("health");
        const std::string stage = lacks_master_ ? "master" : ends_early ? "discover" : "health";
        if (!fabric_.contains(stage)) {
            if (!left_out("health") && !left_out(stage)) add_missing(Area::fabric, stage);
            return;
        }
        const Record& scan = *fabric_.at(stage);
        if (!scan.ok())
            return add(Area::fabric, "fabric_not_scanned", Severity::error,
                       "The fabric was not scanned: " + scan.message);
        const std::vector<FabricScan> scans = scans_of(scan);
        for (const FabricScan& one : scans) {
            if (one.data.size) report_.scans.push_back(summary_of(one, *one.data.size));
        }
        if (!scan.scans.empty()) take_scan_data(scan.data, 0);
        for (const FabricScan& one : scans) take_scan_data(one.data, one.fabric);
        if (!report_.scans.empty()) report_.checked.insert(Area::fabric);
    }

    void take_scan_data(const RecordData& data, int fabric) {
        for (const Finding& finding : data.findings) report_.add_of_scan({finding}, fabric);
        if (const std::string unlisted = unlisted_in(data); !unlisted.empty()) {
            report_.add_of_scan({{"more_findings", Severity::warning,
                                  cat("This list is not whole. The fabric has ", unlisted, ": see ",
                                      (subfolder_of_fabric(fabric) + "/fabric.json").substr(1), ".")}},
                                fabric);
        }
        if (const auto all = data.details.find("acknowledged_count");
            all != data.details.end() && all->second.is_number_unsigned() && all->second > data.acknowledged.size())
            report_.unlisted_acknowledged[fabric] = all->second.get<size_t>() - data.acknowledged.size();
        for (const auto& sentence : data.read_as) add_once(report_.read_as, sentence);
        for (const AcknowledgedFinding& finding : data.acknowledged)
            report_.add_acknowledged({static_cast<const Finding&>(finding)}, finding.reason, fabric);
        for (const auto& text : data.skipped) skip({text});
        for (const NotChecked& item : data.not_checked) {
            Skipped skipped = in_users_words(item);
            if (item.cause == SkipCause::other) skipped.text.insert(0, report_.label_of(fabric));
            skip(std::move(skipped));
        }
        for (const PlugLabel& plug : data.cables) report_.plugs[{fabric, plug.end}] = plug;
    }

    void add_missing(Area area, const std::string& stage) {
        add(area, "stage_missing", Severity::error,
            cat("The fabric has no record of the stage ", stage,
                ". Check that the manager host is reachable, and run that stage."));
        if (area != Area::fabric) report_.findings.back().stage = stage;
    }

    void take_fabric_stages() {
        for (const auto& [stage, record] : fabric_) {
            if (is_scan(*record) || stage == "own_faults") continue;
            if (record->ok()) {
                report_.stages[stage].insert("");
            } else {
                add(area_of(stage), "stage_failed", Severity::error,
                    cat("The stage ", stage, " failed: ", record->message));
                report_.findings.back().stage = stage;
            }
            take_work(*record);
            take_findings(*record);
            if (const RecordData& data = record->data;
                stage == "clusterkit" && data.finding_count > data.findings.size()) {
                add(Area::clusterkit, "more_findings", Severity::warning,
                    cat("This list is not whole. ClusterKit has ", data.finding_count - data.findings.size(),
                        " more findings: see its pairs."));
            }
            add_fabric_versions(report_, *record);
            if (stage != "soak") continue;
            report_.soak = record->data.soak;
            take_soak_scans(report_, *record);
        }
        for (const auto& stage : settings_.required) {
            if (fabric_.contains(stage) || has_item({"host_checks", "verify"}, stage) || stopped_ || left_out(stage))
                continue;
            if (lacks_master_) {
                skip({cat("The stage ", stage, " (there is no subnet manager yet).")});
            } else if (settings_.check_mode) {
                skip({cat("The stage ", stage, " (check mode could not tell what it would do).")});
            } else {
                add_missing(area_of(stage), stage);
            }
        }
    }

    void take_measurements() {
        report_.clusterkit_pairs = data_of_stage(fabric_, "clusterkit").pairs;
        if (halted()) return;
        if (is_return()) return take_measurements_of_return();
        if (fabric_.contains("performance")) {
            take_judged_pairs(report_, *fabric_.at("performance"));
            name_hosts_left_out();
            return keep_failed_verdict();
        }
        if (!measures()) return skip({"Bandwidth and latency (`infiniband_health_measure` is false).", false});
        if (needs_record("verify")) add_lack_of_measurements(report_);
    }

    // The planner has an error for each host that it could have measured and did not.
    void take_measurements_of_return() {
        if (!fabric_.contains("performance")) return;
        const Record& measured = *fabric_.at("performance");
        if (!measured.data.pairs.empty()) take_judged_pairs(report_, measured);
        std::set<std::string> left_out(report_.hosts.begin(), report_.hosts.end());
        for (const MeasuredPort& port : measured.data.ports) left_out.erase(port.port.host);
        if (!left_out.empty() && measured.ok())
            skip({cat("Bandwidth and latency of ", fold_names({left_out.begin(), left_out.end()}),
                      " (the errors come first).")});
    }

    // The stage verify with --limit replaces the fabric's record, while the other hosts keep their own.
    void name_hosts_left_out() {
        if (report_.ports.empty()) return;
        std::set<std::string> covered;
        for (const PortResult& port : report_.ports) covered.insert(port.port.host);
        for (const Fault& fault : report_.findings) {
            if (fault.severity == Severity::error && fault.area != Area::fabric) covered.insert(fault.location.host);
        }
        for (const auto& host : finished_) {
            if (covered.contains(host)) continue;
            Fault& fault = add_for_host(host, "not_measured", Severity::error,
                                        " was left out of the last measurements. Run the stage verify on all hosts.");
            fault.area = Area::performance;
        }
    }

    // That record leaves out the faults that other stages had named, and they may have run again since.
    void keep_failed_verdict() {
        if (fabric_.at("performance")->data.verdict != VerdictKind::fail || report_.count(Severity::error) > 0) return;
        add(Area::performance, "not_measured", Severity::error,
            "The last measurements failed, for a fault that no stage names any more. Run the stage verify again.");
    }

    void take_drift() {
        if (const auto drift = find_drift(report_)) return report_.findings.push_back(*drift);
        const bool firmware_is_told = fabric_.contains("firmware")
                                          ? fabric_.at("firmware")->ok()
                                          : !has_item(settings_.required, "firmware") || left_out("firmware");
        report_.nothing_would_change = finished_.size() == hosts_.size() && firmware_is_told && !halted();
    }

    void take_coverage() {
        if (!report_.pairs.empty()) report_.checked.insert(Area::performance);
        if (!report_.clusterkit_pairs.empty()) report_.checked.insert(Area::clusterkit);
        if (std::ranges::any_of(report_.versions, [](const VersionRow& row) { return row.target.has_value(); }))
            report_.checked.insert(Area::firmware);
        if (!report_.checked.empty() || !report_.findings.empty() || report_.nothing_would_change) return;
        if (report_.skipped_stages.empty()) {
            add(Area::hosts, "nothing_checked", Severity::error,
                "Nothing was checked. Turn on the scan of the fabric, or the hosts' checks.");
        } else {
            add(Area::hosts, "nothing_checked", Severity::warning,
                "Nothing was checked, since tags left out the stages that check. Run the playbook health.");
        }
    }

    const Settings& settings_;
    Stages fabric_;
    std::map<std::string, Stages> hosts_;
    Duplicates duplicates_;
    bool lacks_master_ = false;
    bool stopped_ = false;  // by the stage firmware

    Report report_;
    std::vector<const Record*> checked_;
    std::set<std::string> finished_;
    std::set<std::string> skipped_;
};

}  // namespace

Report build_report(const std::vector<Record>& records, const Strings& hosts, const Settings& settings) {
    Report report = RecordReader(records, hosts, settings).read();
    mark_odd_versions(report.versions);
    keep_own_faults(report, records);
    return report;
}

}  // namespace ibkit::report
