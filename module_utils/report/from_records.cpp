#include "report/from_records.h"

#include "report/pairs.h"
#include "report/versions.h"
#include "report/wording.h"
#include "results/record.h"

namespace ibkit::report {
namespace {

bool is_ok(const Json& record) { return part(record, "status") == "ok"; }

Area area_of(const std::string& stage) {
    if (stage == "firmware") return Area::firmware;
    if (stage == "clusterkit") return Area::clusterkit;
    return stage == "performance" || stage == "verify" ? Area::performance : Area::hosts;
}

// The checks of an adapter start their message with "mlx5_0" or "mlx5_0 port 1".
HostPort adapter_named_by(const std::string& host, const Finding& finding) {
    const Strings start = words(finding.message);
    if (start.size() < 3) return {host};
    if (finding.check == "pcie") return {host, start[0]};
    const auto port = start[1] == "port" ? parse_integer<int>(start[2]) : std::nullopt;
    return finding.check.starts_with("port_") && port ? HostPort{host, start[0], *port} : HostPort{host};
}

std::optional<ScanSummary> summary_of(const Json& scan) {
    const Json& size = part(scan, "summary");
    const Json& master = part(scan, "master");
    if (size.is_null()) return std::nullopt;
    const auto count = [](const Json& object, const char* key) -> size_t { return whole_number_at(object, key); };
    return ScanSummary{count(size, "switches"), count(size, "adapters"), count(size, "links"),
                       count(scan, "finding_count"),
                       master.is_null() ? (part(scan, "managers").is_null() ? "not known" : "")
                                        : cat(text_at(master, "name"), " (", text_at(master, "guid"), ", priority ",
                                              text_at(master, "priority"), ")")};
}

class RecordReader {
  public:
    RecordReader(const Json& records, const Strings& hosts, const Settings& settings) : settings_(settings) {
        for (const auto& host : hosts) hosts_[host];
        for (const Json& record : records) {
            const std::string host = text_at(record, "host");
            (host.empty() ? fabric_ : hosts_[host])[text_at(record, "stage")] = &record;
            report_.run = text_at(record, "run");
        }
        duplicates_ = find_duplicates(claims_of(read_record_list(records)));
        lacks_master_ = settings.fabric && fabric_.contains("master") && is_ok(*fabric_.at("master")) &&
                        part(stage_data(fabric_, "master"), "master").is_null();
        stopped_ = part(stage_data(fabric_, "firmware"), "stopped") == true && !is_ok(*fabric_.at("firmware"));
    }

    Report read() {
        report_.flow = settings_.flow;
        for (const auto& entry : hosts_) report_.hosts.push_back(entry.first);
        if (fabric_.contains("input")) {
            add(Area::hosts, "input_refused", Severity::error, text_at(*fabric_.at("input"), "message"));
            skip("Every stage: the input was refused, and nothing was changed.");
            return std::move(report_);
        }
        for (const Finding& finding : duplicates_.findings) report_.findings.push_back({finding});
        const Strings stages = host_stages();
        for (const auto& [host, own] : hosts_) follow_host(host, own, stages);

        if (settings_.check_mode && measures())
            add(Area::performance, "not_measured", Severity::warning, "Check mode measures nothing.");
        if (settings_.check_mode && !report_.changes.empty()) {
            skip("The checks of the fabric and the hosts: the changes come first.");
            take_fabric_stages();
        } else {
            take_scan();
            take_host_checks();
            take_fabric_stages();
            take_measurements();
        }
        report_.sort_findings();
        return std::move(report_);
    }

  private:
    bool halted() const { return lacks_master_ || stopped_; }
    bool runs(const char* stage) const {
        return settings_.flow == Flow::bringup || has_item(settings_.required, stage);
    }
    bool measures() const { return runs("verify"); }

    Strings host_stages() const {
        Strings stages;
        if (settings_.flow == Flow::bringup) stages = {"check", "prepare", "reboot", "subnet_managers", "configure"};
        if (!halted() && runs("host_checks")) stages.emplace_back("host_checks");
        if (!halted() && measures()) stages.emplace_back("verify");
        return stages;
    }

    void add(Area area, std::string check, Severity severity, std::string message) {
        report_.findings.push_back({{std::move(check), severity, std::move(message)}, area});
    }

    // `rest` follows the host's name.
    void add_for_host(const std::string& host, std::string check, Severity severity, const std::string& rest) {
        // A module's message starts with the host's name, and ssh's holds its address.
        const std::string pattern =
            check == "unreachable" ? rest.substr(0, rest.find(':')) + "." : replaced(rest, host + ": ", "");
        report_.findings.push_back({{std::move(check), severity, host + rest}, Area::hosts, {host}, {}, pattern, host});
    }

    void skip(const std::string& text) {
        if (skipped_.insert(text).second) report_.skipped.push_back(text);
    }

    void take_findings(const std::string& host, const std::string& stage, const Json& data) {
        for (const Json& finding : part(data, "findings")) {
            Fault fault = fault_in(finding, area_of(stage));
            if (!host.empty()) {
                if (fault.at.host.empty()) fault.at = adapter_named_by(host, fault);
                fault.pattern = ": " + fault.message;
                fault.subject = host;
                fault.message = cat(host, ": ", fault.message);
            }
            report_.findings.push_back(std::move(fault));
        }
    }

    void take_work(const std::string& host, const Json& data) {
        for (const auto& change : texts_at(data, "changes")) report_.changes.push_back({host, change});
        for (const auto& text : texts_at(data, "skipped")) skip(text);
    }

    void take_unfinished_work(const std::string& host, const Json& data) {
        for (const auto& reason : texts_at(data, "reboot_reasons"))
            add_for_host(host, "reboot_pending", Severity::warning, cat(" needs a reboot: ", reason, "."));
    }

    void take_failure(const std::string& host, const Json& record) {
        const bool lost = part(record, "status") == "unreachable";
        add_for_host(host, lost ? "unreachable" : "stage_failed", Severity::error,
                     cat(lost ? " was unreachable" : " failed", " in the stage ", text_at(record, "stage"), ": ",
                         text_at(record, "message")));
    }

    // A host is followed to the first stage that it did not get through. Later records are of an earlier attempt.
    void follow_host(const std::string& host, const Stages& own, const Strings& stages) {
        Stages reached;
        const auto passes = [&](const std::string& stage, const Json& record) {
            const Json& data = part(record, "data");
            reached[stage] = &record;
            take_work(host, data);
            take_unfinished_work(host, data);
            if (stage != "host_checks") take_findings(host, stage, data);
            if (!is_ok(record) && !duplicates_.faults.contains(host)) take_failure(host, record);
            return is_ok(record);
        };
        bool finished = std::ranges::all_of(stages, [&](const std::string& stage) {
            if (own.contains(stage)) return passes(stage, *own.at(stage));
            // A host that is lost takes with it the records that were not yet collected.
            for (const auto& later : stages) {
                if (own.contains(later) && part(*own.at(later), "status") == "unreachable")
                    return passes(later, *own.at(later));
            }
            add_for_host(
                host, "stage_missing", Severity::error,
                cat(" has no record of the stage ", stage, ". Check that it is reachable, and run that stage."));
            return false;
        });
        for (const auto& [stage, record] : own) {
            if (finished && !reached.contains(stage) && !halted() && settings_.flow == Flow::bringup)
                finished = passes(stage, *record);
        }
        add_host_versions(report_, host, reached);
        if (reached.contains("host_checks") && is_ok(*reached.at("host_checks")))
            checked_[host] = reached.at("host_checks");
        if (finished) finished_.insert(host);
    }

    void take_host_checks() {
        if (lacks_master_) skip("Cabling, the hosts' checks and the measurements: there is no subnet manager.");
        if (stopped_) skip("The hosts' checks and the measurements: the stage firmware stopped the run.");
        if (!runs("host_checks")) skip("The hosts' checks: infiniband_health_check_hosts is off.");
        for (const auto& [host, record] : checked_) {
            report_.checked.insert(Area::hosts);
            report_.checked_hosts.insert(host);
            const Json& data = part(*record, "data");
            take_findings(host, "host_checks", data);
            for (const Json& one : part(data, "not_checked"))
                skip(cat("Host check ", text_at(one, "check"), ": ", text_at(one, "reason")));
        }
    }

    // The last scan has all that the earlier ones found and that still holds.
    void take_scan() {
        if (!settings_.fabric) return skip("Cabling, switches and error counters: infiniband_scan_fabric is off.");
        const std::string stage = lacks_master_                             ? "master"
                                  : stopped_ && !fabric_.contains("health") ? "discover"
                                                                            : "health";
        if (!fabric_.contains(stage)) return add_missing(Area::fabric, stage);
        if (!is_ok(*fabric_.at(stage))) {
            return add(Area::fabric, "fabric_not_scanned", Severity::error,
                       "The fabric was not scanned: " + text_at(*fabric_.at(stage), "message"));
        }
        const Json& data = stage_data(fabric_, stage);
        const Json& findings = part(data, "findings");
        for (const Json& finding : findings) report_.findings.push_back(fault_in(finding, Area::fabric));
        if (const size_t all = whole_number_at(data, "finding_count"); all > findings.size()) {
            add(Area::fabric, "more_findings", Severity::warning,
                cat("The fabric has ", all - findings.size(), " more findings: see fabric.json."));
        }
        for (const Json& one : part(data, "acknowledged")) report_.acknowledged.push_back(acknowledgement_in(one));
        for (const auto& text : texts_at(data, "not_checked")) skip(text);
        for (const Json& plug : part(data, "cables"))
            report_.plugs[end_in(plug)] = {text_at(plug, "part_number"), text_at(plug, "serial_number")};
        report_.scan = summary_of(data);
        if (report_.scan) report_.checked.insert(Area::fabric);
    }

    void add_missing(Area area, const std::string& stage) {
        add(area, "stage_missing", Severity::error,
            cat("The fabric has no record of the stage ", stage,
                ". Check that the manager host is reachable, and run that stage."));
    }

    void take_fabric_stages() {
        for (const auto& [stage, record] : fabric_) {
            if (has_item({"master", "discover", "health"}, stage)) continue;
            const Json& data = part(*record, "data");
            if (!is_ok(*record)) {
                add(area_of(stage), "stage_failed", Severity::error,
                    cat("The stage ", stage, " failed: ", text_at(*record, "message")));
            }
            take_work("", data);
            take_findings("", stage, data);
            add_fabric_versions(report_, data);
        }
        for (const auto& stage : settings_.required) {
            if (fabric_.contains(stage) || has_item({"host_checks", "verify"}, stage) || stopped_) continue;
            if (lacks_master_) {
                skip(cat("The stage ", stage, ": there is no subnet manager yet."));
            } else if (settings_.check_mode) {
                skip(cat("The stage ", stage, ": check mode could not tell what it would do."));
            } else {
                add_missing(area_of(stage), stage);
            }
        }
    }

    void take_measurements() {
        report_.clusterkit_pairs = pairs_in(stage_data(fabric_, "clusterkit"));
        if (halted()) return;
        if (fabric_.contains("performance")) {
            take_judged_pairs(report_, *fabric_.at("performance"));
            name_hosts_left_out();
            return keep_failed_verdict();
        }
        if (!measures()) return skip("Bandwidth and latency: they make load, and infiniband_health_measure is off.");
        if (!settings_.check_mode) add_lack_of_measurements(report_);
    }

    // The stage verify with --limit replaces the fabric's record, while the other hosts keep their own.
    void name_hosts_left_out() {
        if (report_.ports.empty()) return;
        std::set<std::string> covered;
        for (const Json& port : part(stage_data(fabric_, "performance"), "ports"))
            covered.insert(text_at(port, "host"));
        for (const Fault& fault : report_.findings) {
            if (fault.severity == Severity::error) covered.insert(fault.at.host);
        }
        for (const auto& host : finished_) {
            if (covered.contains(host)) continue;
            add_for_host(host, "not_measured", Severity::error,
                         " was left out of the last measurements. Run the stage verify on all hosts.");
            report_.findings.back().area = Area::performance;
        }
    }

    // That record leaves out the faults that other stages had named, and they may have run again since.
    void keep_failed_verdict() {
        if (part(stage_data(fabric_, "performance"), "verdict") != "fail" || report_.verdict() == "fail") return;
        add(Area::performance, "not_measured", Severity::error,
            "The last measurements failed, for a fault that no stage names any more. Run the stage verify again.");
    }

    const Settings& settings_;
    Stages fabric_;
    std::map<std::string, Stages> hosts_;
    Duplicates duplicates_;
    bool lacks_master_ = false;
    bool stopped_ = false;  // by the stage firmware

    Report report_;
    std::map<std::string, const Json*> checked_;
    std::set<std::string> finished_;
    std::set<std::string> skipped_;
};

}  // namespace

Report build_report(const std::vector<Record>& records, const Strings& hosts, const Settings& settings) {
    Report report = RecordReader(ibkit::as_json(records), hosts, settings).read();
    mark_odd_versions(report.versions);
    if (!report.pairs.empty()) report.checked.insert(Area::performance);
    if (!report.clusterkit_pairs.empty()) report.checked.insert(Area::clusterkit);
    if (std::ranges::any_of(report.versions, [](const VersionRow& row) { return row.target.has_value(); }))
        report.checked.insert(Area::firmware);
    if (report.checked.empty() && report.findings.empty()) {
        report.findings.push_back({{"nothing_checked", Severity::error,
                                    "Nothing was checked. Turn on the scan of the fabric, or the hosts' checks."}});
    }
    return report;
}

}  // namespace ibkit::report
