#include "bringup/stages/soak.h"

#include "bringup/disruption.h"
#include "bringup/fabrics.h"
#include "bringup/stages/verify.h"
#include "report/wording.h"
#include "results/module_results.h"
#include "system/error.h"

namespace ibkit::bringup {
namespace {

constexpr const char* kSoakMinutes = "infiniband_soak_minutes";

// These are the soak's even if the scan before it had them too: they judge its time, or tell that it went unjudged.
const Strings kChecksOfSoak{"link_flapping", "counter_growth",  "counter_saturated", "cable_errors",
                            "link_marginal", "counters_unread", "scan_unfinished"};

std::string soak_file(Job& job, int fabric, const char* name) {
    return controllers_folder(job, fabric, "/performance") + name;
}

ModuleResult plan_soak(Job& job, Json options) {
    options.update({{"journal", soak_file(job, 1, "/soak.json")}, {"soak_minutes", soak_minutes(job)}});
    return job.caller.on_controller({"ib_perf_plan", std::move(options)});
}

Record& soak_record(Job& job) { return job.cluster.fabric().records.at("soak"); }

void fail_soak(Job& job, const std::string& message) {
    Record& record = soak_record(job);
    if (!record.ok()) return;  // the first cause is the one to tell
    record.status = RecordStatus::failed;
    record.message = message;
}

void skip_soak(Job& job, const std::string& what, const std::string& why) {
    soak_record(job).data.skipped.push_back(cat("The soak", what, " (", why, ")."));
}

std::string identity_of(const Finding& finding) {
    Strings words{finding.check};
    for (const FabricEnd& end : finding.location.ends) words.push_back(end.text());
    return join(words, "\n");
}

// A port that the measurements could not test has its finding, and would keep a sound partner's cable idle.
void leave_out_untested_ports(Job& job, Json& hosts, const std::vector<MeasuredPort>& measured) {
    std::set<HostPort> untested;
    Strings names;
    for (const MeasuredPort& port : measured) {
        if (port.status != MeasuredStatus::untested && port.gbps) continue;
        untested.insert(port.port);
        names.push_back(port.port.text());
    }
    if (untested.empty()) return;
    skip_soak(job, " of " + some_of(names), "the measurements could not test that");
    for (Json& host : hosts) {
        for (Json& device : host.at("devices")) {
            for (Json& port : device.at("ports")) {
                if (untested.contains({host.at("name"), device.at("name"), port.at("number")})) port["state"] = "down";
            }
        }
    }
}

// Gives ib_perf_plan's `fabrics`.
Json scan_before_soak(Job& job) {
    const Survey survey = survey_fabrics(job, Scan::before_soak);
    if (survey.scans.empty()) fail_soak(job, "The scan before it failed. " + survey.failure.message());
    Json fabrics = Json::array();
    for (const Scanned& scan : survey.scans) {
        const RecordData data = read_module_result(scan.result.json);
        const auto unfinished = std::ranges::find(data.findings, "scan_unfinished", &Finding::check);
        if (unfinished != data.findings.end())
            fail_soak(job, "The scan before it is not whole. " + unfinished->message);
        if (!scan.result.is("is_fetched"))
            fail_soak(job, cat("The scan before it, from ", scan.from, ", left no snapshot on the controller."));
        SoakState::Before& before = job.state.soak.before[scan.fabric];
        before.unlisted = data.finding_count - std::min(data.finding_count, data.findings.size());
        for (const Finding& finding : data.findings) before.findings.insert(identity_of(finding));
        for (const Finding& finding : data.acknowledged) before.findings.insert(identity_of(finding));
        fabrics.push_back(as_routes(job, scan, soak_file(job, scan.fabric, kBeforeSoak)));
    }
    return fabrics;
}

void take_soak_plan(Job& job, const ModuleResult& plan) {
    if (plan.failed()) return fail_soak(job, plan.message());
    if (!plan.is("finished")) order_tests(job, plan);
}

// What the scan after the soak has to say of the soak.
RecordData news_in(const ModuleResult& scan, const SoakState::Before& before) {
    const RecordData all = read_module_result(scan.json);
    RecordData news;
    const auto take = [&](const auto& from, auto& to) {
        for (const auto& finding : from) {
            if (has_item(kChecksOfSoak, finding.check) || !before.findings.contains(identity_of(finding)))
                to.emplace_back(finding).message.insert(0, "Under the soak: ");
        }
    };
    take(all.findings, news.findings);
    take(all.acknowledged, news.acknowledged);
    news.finding_count =
        news.findings.size() + all.finding_count - std::min(all.finding_count, all.findings.size() + before.unlisted);
    for (const NotChecked& item : all.not_checked) {
        if (item.cause == SkipCause::other) news.not_checked.push_back(item);
    }
    if (has_error(news.findings)) news.port_guids = scan.texts("reached_ports");
    return news;
}

// Gives ib_perf_plan's `later_snapshots`.
Json scan_after_soak(Job& job) {
    const Survey survey = survey_fabrics(job, Scan::after_soak);
    Json later = Json::object();
    for (const auto& [fabric, before] : job.state.soak.before) {
        const auto scan = std::ranges::find(survey.scans, fabric, &Scanned::fabric);
        if (scan == survey.scans.end() || !scan->result.is("is_fetched")) {
            fail_soak(job,
                      cat("Errors and flaps were not judged, since the scan of fabric ", fabric, " after it failed. ",
                          survey.failure.failed() ? survey.failure.message() + " " : "", "Run it again."));
        } else {
            later[soak_file(job, fabric, kBeforeSoak)] = soak_file(job, fabric, kAfterSoak);
        }
        if (scan == survey.scans.end()) continue;
        soak_record(job).scans.push_back(
            {fabric, {scan->from.host, scan->from.device, scan->from.port}, news_in(scan->result, before)});
    }
    return later;
}

}  // namespace

double soak_minutes(Job& job) {
    const Json& minutes = job.variables()[kSoakMinutes];
    return minutes.is_null() || job.settings.is_nightly() || job.settings.is_return() ? 0 : minutes.get<double>();
}

void check_soak_input(Job& job) {
    const double minutes = soak_minutes(job);
    const std::string given = cat(kSoakMinutes, " is ", to_text(compact_number(minutes)));
    if (!(minutes >= 0 && minutes <= kMostSoakMinutes))
        throw Error(given, ", but must be a number of minutes up to ", kMostSoakMinutes, ", or 0 for no soak.");
    if (minutes == 0 || !(job.settings.runs("verify") || job.settings.playbook == "check")) return;
    const auto refuse = [&](const char* cause) {
        throw Error(given, ", but ", cause, ", so errors and flaps could not be judged. Change one of the two.");
    };
    const Variables own{job.variables()["infiniband_fabric_options"]};
    if (!job.variables().is_on("infiniband_scan_fabric")) refuse("infiniband_scan_fabric is false");
    if (own.values.contains("source")) refuse("infiniband_fabric_options has a source in place of a scan");
    if (own.values.contains("counters") && !own["counters"].is_null() && !own.is_on("counters"))
        refuse("infiniband_fabric_options turns the counters off");
}

void start_soak(Job& job) {
    if (soak_minutes(job) == 0) return;
    job.new_fabric_record("soak");
    auto hosts = job.hosts_in_stage();
    std::erase_if(hosts, [&](auto* host) { return may_disturb(job, *host) != Clearance::go; });
    if (hosts.size() < 2) return skip_soak(job, "", "it takes two hosts that may be loaded");
    if (job.settings.check_mode) {
        Strings names;
        for (const ClusterHost* host : hosts) names.push_back(host->name);
        return skip_soak(job, "",
                         cat("check mode loads nothing; a real run would load the cables between ",
                             report::fold_names(names), " for ", to_text(compact_number(soak_minutes(job))), " min"));
    }
    const Record* measured = job.cluster.fabric().find("performance");
    if (measured == nullptr || !measured->ok() || std::ranges::none_of(measured->data.ports, [](auto& port) {
            return port.status != MeasuredStatus::untested && port.gbps;
        }))
        return skip_soak(job, "", "the measurements before it could test no port");

    Json options = pairing_options(job, hosts);
    leave_out_untested_ports(job, options["hosts"], measured->data.ports);
    options.update({{"fabrics", scan_before_soak(job)}, {"skip_known", true}});
    if (!soak_record(job).ok()) return;
    const ModuleResult plan = plan_soak(job, std::move(options));
    take_soak_plan(job, plan);
    job.state.soak.has_begun = !plan.failed();
    if (job.state.awaits_pairs) play_timetables(job, plan["timetables"].get<size_t>());
}

void continue_soak(Job& job, const Json& results) { take_soak_plan(job, plan_soak(job, {{"results", results}})); }

void finish_soak(Job& job) {
    if (!job.state.soak.has_begun) return;
    if (job.state.awaits_pairs) fail_soak(job, "Its flows did not come to their end.");
    const bool has_ended = soak_record(job).ok();
    const Json later = scan_after_soak(job);
    if (!has_ended) return;
    const ModuleResult plan = plan_soak(job, {{"later_snapshots", later}});
    if (plan.failed()) return fail_soak(job, plan.message());

    Record& record = soak_record(job);
    const Strings skipped = record.data.skipped;
    record.data = read_module_result(plan["judgement"]);
    record.data.skipped.insert(record.data.skipped.begin(), skipped.begin(), skipped.end());
    for (const FabricScan& scan : record.scans)
        record.data.verdict = std::max(record.data.verdict, from_name<VerdictKind>(verdict_of(scan.data.findings)));
}

}  // namespace ibkit::bringup
