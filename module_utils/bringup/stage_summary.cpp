#include "bringup/stage_summary.h"

#include "report/soak.h"
#include "report/wording.h"

namespace ibkit::bringup {
namespace {

constexpr size_t kMostLines = 20;  // of one kind

// By the stage that makes them. Others have their stage's name.
const std::map<std::string, std::string> kMakers{{"master", "subnet_managers"},
                                                 {"switch_commands", "subnet_managers"},
                                                 {"performance", "verify"},
                                                 {"soak", "verify"}};

class Summarizer {
  public:
    explicit Summarizer(Job& job) {
        for (const ClusterHost* host : job.cluster.in_run()) {
            const size_t errors = errors_.size();
            for (const auto& [stage, record] : host->records) {
                if (job.settings.runs(stage) || (stage == "resume" && host->drain == Drain::attempted)) take(record);
            }
            if (errors_.size() > errors) summary_.failed_hosts.push_back(host->name);
        }
        for (const auto& [stage, record] : job.cluster.fabric().records) {
            const bool is_own = job.settings.runs(kMakers.contains(stage) ? kMakers.at(stage) : stage);
            if (is_own || stage == "scope") take(record);
            summary_.fabric_failed |= is_own && (!record.ok() || record.data.verdict == VerdictKind::fail);
            if (stage == "scope") drained_ = record.data.left_drained;
        }
        for (const auto& stage : job.settings.skipped_stages)
            skip(cat("The stage ", stage, ": its tag leaves it out."));
    }

    StageSummary finish() {
        const bool fails = summary_.fabric_failed || !errors_.empty();
        summary_.lines = {cat("Verdict: ", fails ? "fail" : warnings_.empty() ? "pass" : "warn")};
        add("", facts_);
        add("error: ", errors_);
        if (!errors_.empty() && !summary_.fabric_failed && summary_.failed_hosts.empty())
            add("", {"These failures are within pass_fail_criteria, so the playbook does not fail."});
        add("warning: ", warnings_);
        if (!drained_.empty()) add("Left drained by the bring-up: ", {report::fold_names(drained_, drained_.size())});
        add("Not checked: ", skipped_);
        return summary_;
    }

  private:
    void add(const char* label, const Strings& lines) {
        for (size_t index = 0; index < std::min(lines.size(), kMostLines); ++index)
            summary_.lines.push_back(label + lines[index]);
        if (lines.size() > kMostLines) summary_.lines.push_back(cat("... and ", lines.size() - kMostLines, " more"));
    }

    void skip(const std::string& line) {
        if (seen_.insert(line).second) skipped_.push_back(line);
    }

    void take(const Record& record) {
        const RecordData& data = record.data;
        const std::string who = record.host.empty() ? "" : record.host + ": ";
        if (!record.ok()) errors_.push_back(record.message.starts_with(who) ? record.message : who + record.message);
        for (const Finding& finding : data.findings) {
            if (is_scan(record) && !seen_.insert(finding.message).second) continue;  // an earlier scan had it too
            (finding.severity == Severity::error ? errors_ : warnings_).push_back(who + finding.message);
        }
        for (const auto& reason : data.reboot_reasons)
            warnings_.push_back(cat(record.host, " needs a reboot: ", reason, "."));
        for (const auto& line : data.skipped) skip(line);
        for (const NotChecked& one : data.not_checked) skip(cat(one.check, one.check.empty() ? "" : ": ", one.reason));
        if (record.host.empty()) take_fabric(record);
        for (const FabricScan& scan : record.scans) {
            const std::string which = record.scans.size() > 1 ? cat("Fabric ", scan.fabric, ": ") : "";
            Record one{record.run, record.stage, "", RecordStatus::ok, "", scan.data};
            for (Finding& finding : one.data.findings) finding.message.insert(0, which);
            for (NotChecked& item : one.data.not_checked)
                item.reason.insert(0, item.cause == SkipCause::other ? which : "");
            if (!which.empty()) facts_.push_back(cat(which, "scanned from ", scan.from));
            take(one);
        }
    }

    void take_fabric(const Record& record) {
        const RecordData& data = record.data;
        if (data.size)
            facts_.push_back(cat("switches: ", data.size->switches, ", adapters: ", data.size->adapters,
                                 ", links: ", data.size->links));
        if (data.master)
            facts_.push_back(cat("Master subnet manager: ", data.master->name, ", GUID ", data.master->guid,
                                 ", priority ", data.master->priority));
        for (const auto& sentence : data.read_as) add_once(facts_, sentence);
        if (data.finding_count > data.findings.size())
            add_once(facts_, cat("Findings of the stage ", record.stage, ": ", data.finding_count, ", not all listed"));
        if (!data.acknowledged.empty()) facts_.push_back(cat("Acknowledged findings: ", data.acknowledged.size()));
        std::vector<double> figures;
        for (const MeasuredPair& pair : data.pairs) {
            if (pair.gbps) figures.push_back(*pair.gbps);
        }
        if (!figures.empty())
            facts_.push_back(cat("Bandwidth: from ", fixed(std::ranges::min(figures), 1), " to ",
                                 fixed(std::ranges::max(figures), 1), " Gb/s"));
        for (auto& line : data.soak ? report::describe_soak(*data.soak) : Strings()) facts_.push_back(std::move(line));

        std::map<std::pair<VersionKind, VersionStatus>, size_t> counts;
        for (const VersionRow& row : data.versions) {
            counts[{row.kind, row.status}] += row.count;
            if (!contains(record.message, row.message))
                (row.status == VersionStatus::failed ? errors_ : warnings_).push_back(row.message);
        }
        for (const auto& [what, count] : counts)
            facts_.push_back(cat("Firmware (", name_of(what.first), "): ", count, " ", name_of(what.second)));
    }

    StageSummary summary_;
    Strings facts_, errors_, warnings_, skipped_, drained_;
    std::set<std::string> seen_;
};

}  // namespace

StageSummary summarize_stages(Job& job) { return Summarizer(job).finish(); }

}  // namespace ibkit::bringup
